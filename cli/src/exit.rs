//! How a command prints, and how it ends.

use std::{
    fmt::Display,
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

#[derive(Clone, Copy)]
pub enum Exit {
    Passed = 0,
    Failed = 1,
    BadInput = 2,
    Interrupted = 130,
}

/// What stops a command early.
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

    /// A failure of this machine's own.
    pub fn local(cause: impl Display) -> Self {
        Self {
            exit: Exit::Failed,
            message: cause.to_string(),
        }
    }

    pub fn output(cause: io::Error) -> Self {
        Self::local(format!("cannot print: {cause}"))
    }
}

/// Unlike `println!`, survives a closed pipe.
pub fn print(line: impl Display) -> Result<(), Fatal> {
    writeln!(io::stdout(), "{line}").map_err(Fatal::output)
}

/// To standard error, and escaped.
pub fn print_note(message: &str) {
    // There is nowhere left to report a failure of this.
    let _ = writeln!(io::stderr(), "{}", escape(message));
}

pub fn print_error(message: &str) {
    print_note(&format!("error: {message}"));
}

pub fn warn_of(path: &Path, finding: &str) {
    print_note(&format!("warning: {}: {finding}", name_of(path)));
}

pub fn name_of(path: &Path) -> String {
    match path.to_str() {
        Some("-") => "standard input".into(),
        _ => path.display().to_string(),
    }
}

pub fn code(result: Result<Exit, Fatal>) -> ExitCode {
    let exit = result.unwrap_or_else(|fatal| {
        print_error(&fatal.message);
        fatal.exit
    });
    ExitCode::from(exit as u8)
}

/// Spells out what a terminal would act on or hide. Doing it twice changes nothing.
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
