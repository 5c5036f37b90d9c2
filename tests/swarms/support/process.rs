//! The examples, run as processes. `cargo test` builds them.

use std::{env, process::Stdio};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{Child, ChildStdout, Command},
};

use super::bounded;

pub struct Running {
    child: Child,
    stdout: BufReader<ChildStdout>,
    printed: String,
}

#[derive(Debug)]
pub struct Ended {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn start(example: &str, args: &[&str]) -> Running {
    let test_binary = env::current_exe().unwrap();
    let examples = test_binary.parent().unwrap().with_file_name("examples");
    let mut child = Command::new(examples.join(example))
        .args(args)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .expect("the examples are not built: run `cargo build --examples`");
    let stdout = BufReader::new(child.stdout.take().unwrap());
    Running {
        child,
        stdout,
        printed: String::new(),
    }
}

pub async fn run(example: &str, args: &[&str]) -> Ended {
    start(example, args).end().await
}

impl Running {
    /// The rest of the next line that starts with `prefix`.
    pub async fn line(&mut self, prefix: &str) -> String {
        loop {
            let start = self.printed.len();
            let length = bounded(self.stdout.read_line(&mut self.printed))
                .await
                .unwrap();
            assert!(
                length > 0,
                "no line starts with {prefix:?}: {}",
                self.printed
            );
            if let Some(rest) = self.printed[start..].strip_prefix(prefix) {
                return rest.trim_end().into();
            }
        }
    }

    pub async fn end(mut self) -> Ended {
        bounded(self.stdout.read_to_string(&mut self.printed))
            .await
            .unwrap();
        let output = bounded(self.child.wait_with_output()).await.unwrap();
        Ended {
            status: output.status.code().unwrap(),
            stdout: self.printed,
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}
