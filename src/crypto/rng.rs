//! `Entropy` in the form that `ml-kem` and `ml-dsa` take.

use rand_core::{Infallible, TryCryptoRng, TryRng, utils::next_word_via_fill};

use super::{Entropy, Error};

/// Runs `work` with `entropy` as its generator. If the entropy fails, the output is discarded.
pub(super) fn with_rng<E: Entropy, R>(
    entropy: &mut E,
    work: impl FnOnce(&mut DeferredFailure<'_, E>) -> R,
) -> Result<R, Error> {
    let mut rng = DeferredFailure {
        entropy,
        result: Ok(()),
    };
    let output = work(&mut rng);
    rng.result?;
    Ok(output)
}

/// `ml-kem` takes only a generator that cannot fail. This one stores a failure, so that `with_rng`
/// can return it as an error afterwards, and nothing has to panic.
pub(super) struct DeferredFailure<'a, E> {
    entropy: &'a mut E,
    result: Result<(), Error>,
}

impl<E: Entropy> TryRng for DeferredFailure<'_, E> {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        if self.result.is_ok() {
            self.result = self.entropy.fill(bytes);
        }
        Ok(())
    }
}

impl<E: Entropy> TryCryptoRng for DeferredFailure<'_, E> {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crypto::FixedEntropy;

    /// Today's `ml-kem` draws only bytes, so no vector would notice a fault here.
    #[test]
    fn words_come_from_the_entropy_too() {
        let mut rng = DeferredFailure {
            entropy: &mut FixedEntropy(&[2, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0]),
            result: Ok(()),
        };
        assert_eq!((rng.try_next_u32(), rng.try_next_u64()), (Ok(2), Ok(3)));
    }
}
