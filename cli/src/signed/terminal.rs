//! Asks the signer for confirmation.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal, Write},
};

use crate::exit::Fatal;

const DEVICE: &str = if cfg!(windows) { "CONIN$" } else { "/dev/tty" };

/// Where a person types the answer.
pub enum Terminal {
    StandardInput,
    /// The process's terminal, when standard input is a pipe or a file.
    Device(File),
}

impl Terminal {
    /// `None` if nobody is there to ask, as under cron. `is_input_taken` says that an argument
    /// reads standard input, in which case a redirected standard input does not imply a script.
    pub fn find(is_input_taken: bool) -> Result<Option<Self>, Fatal> {
        if io::stdin().is_terminal() {
            return Ok(Some(Self::StandardInput));
        }
        if io::stdout().is_terminal() || io::stderr().is_terminal() {
            let device = File::open(DEVICE).map_err(|cause| {
                Fatal::bad_input(format!(
                    "cannot ask on the terminal: {cause}. To sign without being asked, add --yes"
                ))
            })?;
            return Ok(Some(Self::Device(device)));
        }
        let device = is_input_taken.then(|| File::open(DEVICE).ok()).flatten();
        Ok(device.map(Self::Device))
    }

    pub fn confirms(&self, question: &str) -> Result<bool, Fatal> {
        write!(io::stderr(), "{question} [y/N] ").map_err(Fatal::output)?;
        let mut answer = String::new();
        match self {
            Self::StandardInput => io::stdin().read_line(&mut answer),
            Self::Device(device) => BufReader::new(device).read_line(&mut answer),
        }
        .map_err(Fatal::local)?;
        Ok(matches!(
            answer.trim().to_ascii_lowercase().as_str(),
            "y" | "yes"
        ))
    }
}
