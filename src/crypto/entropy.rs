//! Where keys come from.

use zeroize::Zeroizing;

use super::Error;

pub(crate) trait Entropy {
    fn fill(&mut self, bytes: &mut [u8]) -> Result<(), Error>;

    /// `N` random bytes, wiped on drop.
    fn draw<const N: usize>(&mut self) -> Result<Zeroizing<[u8; N]>, Error> {
        let mut bytes = Zeroizing::new([0; N]);
        self.fill(&mut *bytes)?;
        Ok(bytes)
    }
}

/// The operating system's generator, or on wasm the host's. Release builds have no other source.
pub(crate) struct SystemEntropy;

impl Entropy for SystemEntropy {
    fn fill(&mut self, bytes: &mut [u8]) -> Result<(), Error> {
        getrandom::fill(bytes).map_err(Error::local("get random bytes"))
    }
}

/// Hands out the given bytes in order, and fails when they run out.
#[cfg(any(test, fuzzing))]
pub(crate) struct FixedEntropy<'a>(pub(crate) &'a [u8]);

#[cfg(any(test, fuzzing))]
impl Entropy for FixedEntropy<'_> {
    fn fill(&mut self, bytes: &mut [u8]) -> Result<(), Error> {
        std::io::Read::read_exact(&mut self.0, bytes).map_err(Error::local("get random bytes"))
    }
}
