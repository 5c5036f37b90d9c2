//! Output and exit statuses.

use std::{
    fmt::Display,
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

use libp2p_noise_hfs::internal::describe_key_path;

#[derive(Clone, Copy)]
pub enum Exit {
    Passed = 0,
    Failed = 1,
    BadInput = 2,
    /// The result could not be printed. A file may have been changed anyway.
    NotPrinted = 3,
    Interrupted = 130,
}

/// An error that stops a command.
pub struct Fatal {
    exit: Exit,
    message: String,
}

impl Fatal {
    pub fn bad_input(cause: impl Display) -> Self {
        Self {
            exit: Exit::BadInput,
            message: cause.to_string(),
        }
    }

    pub fn bad_file(path: &Path, cause: impl Display) -> Self {
        Self::bad_input(format!("{}: {cause}", name_of(path)))
    }

    /// A key file that cannot be opened. The user may have passed the key itself as the path.
    pub fn bad_key_file(path: &Path, cause: impl Display) -> Self {
        Self::bad_file(Path::new(&describe_key_path(path)), cause)
    }

    /// A file that was to be replaced, and could not be.
    pub fn not_replaced(path: &Path, cause: impl Display) -> Self {
        Self::bad_file(path, format!("nothing was written: {cause}"))
    }

    /// A signed list that `accept` refuses.
    pub fn refused(path: &Path, cause: impl Display) -> Self {
        Self {
            exit: Exit::Failed,
            message: format!("{} is refused: {cause}", name_of(path)),
        }
    }

    /// Ctrl-C came before the file at `path` was replaced.
    pub fn interrupted(path: &Path) -> Self {
        Self {
            exit: Exit::Interrupted,
            message: format!("interrupted: {} was not changed", name_of(path)),
        }
    }

    /// A failure of this machine, and not of the input or of a node.
    pub fn local(cause: impl Display) -> Self {
        Self {
            exit: Exit::Failed,
            message: cause.to_string(),
        }
    }

    pub fn output(cause: io::Error) -> Self {
        Self {
            exit: Exit::NotPrinted,
            message: format!("cannot print: {cause}"),
        }
    }
}

/// Prints to standard output. Unlike `println!`, it does not panic on a closed pipe.
pub fn print(line: impl Display) -> Result<(), Fatal> {
    writeln!(io::stdout(), "{line}").map_err(Fatal::output)
}

/// Prints `FILE: text` to standard output, escaped.
pub fn print_about(path: &Path, text: impl Display) -> Result<(), Fatal> {
    print(escape(&format!("{}: {text}", name_of(path))))
}

/// Prints to standard error, escaped.
pub fn print_note(message: &str) {
    // If standard error is closed, there is nowhere to report that.
    let _ = writeln!(io::stderr(), "{}", escape(message));
}

pub fn print_error(message: &str) {
    print_note(&format!("error: {message}"));
}

pub fn warn_of(path: &Path, finding: &str) {
    print_note(&format!("warning: {}: {finding}", name_of(path)));
}

/// The suffix of a command's summary line under `--dry-run`.
pub fn dry_run_suffix(is_dry_run: bool) -> &'static str {
    if is_dry_run {
        " (a dry run: nothing was written)"
    } else {
        ""
    }
}

pub fn name_of(path: &Path) -> String {
    match path.to_str() {
        Some("-") => "standard input".into(),
        _ => path.display().to_string(),
    }
}

pub fn code(result: Result<Exit, Fatal>) -> ExitCode {
    let exit = result.unwrap_or_else(|fatal| {
        match fatal.exit {
            Exit::Interrupted => print_note(&fatal.message),
            _ => print_error(&fatal.message),
        }
        fatal.exit
    });
    ExitCode::from(exit as u8)
}

/// Escapes the characters that a terminal would act on or hide. Escaped text passes unchanged.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            ' '..='~' => escaped.push(character),
            _ => escaped.extend(character.escape_debug()),
        }
    }
    escaped
}
