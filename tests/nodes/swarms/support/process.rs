//! The examples and the tool, run as processes.

use std::{collections::HashMap, process::Stdio, sync::LazyLock};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    process::{Child, ChildStdout, Command},
};

use super::{bounded, cargo::cargo, ports::with_free_port};

/// Cargo is asked for them, so they are never stale, however the tests were started.
pub static PROGRAMS: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    let mut build = cargo("build");
    build.args([
        "--examples",
        "--bins",
        // `cargo test` has built them already, with its own profile.
        if cfg!(debug_assertions) {
            "--profile=test"
        } else {
            "--release"
        },
        "--message-format=json-render-diagnostics",
    ]);
    let built = build.output().unwrap();
    assert!(
        built.status.success(),
        "{}",
        String::from_utf8_lossy(&built.stderr)
    );
    let executable = |line| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        Some((
            message["target"]["name"].as_str()?.into(),
            message["executable"].as_str()?.into(),
        ))
    };
    str::from_utf8(&built.stdout)
        .unwrap()
        .lines()
        .filter_map(executable)
        .collect()
});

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
    let args = args.iter().copied().map(with_free_port);
    spawn(Command::new(&PROGRAMS[example]).args(args))
}

/// As `start`, in a shell that first runs `set_up`.
pub fn start_after(set_up: &str, example: &str, args: &[&str]) -> Running {
    let script = format!(r#"{set_up} && exec "$0" "$@""#);
    spawn(
        Command::new("sh")
            .args(["-c", &script, &PROGRAMS[example]])
            .args(args),
    )
}

pub fn spawn(command: &mut Command) -> Running {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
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

pub async fn signal(process: &Child, name: &str) {
    let kill = format!("kill -{name} {}", process.id().unwrap());
    let status = Command::new("sh").args(["-c", &kill]).status().await;
    assert!(status.unwrap().success());
}

/// The whole HTTP response of a node's metrics endpoint.
pub async fn scrape(endpoint: &str) -> String {
    let mut socket = TcpStream::connect(endpoint).await.unwrap();
    let request = b"GET /metrics HTTP/1.1\r\nHost: node\r\n\r\n";
    socket.write_all(request).await.unwrap();
    let mut response = String::new();
    socket.read_to_string(&mut response).await.unwrap();
    response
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

    pub async fn type_line(&mut self, line: &str) {
        let stdin = self.child.stdin.as_mut().unwrap();
        stdin
            .write_all(format!("{line}\n").as_bytes())
            .await
            .unwrap();
    }

    pub async fn signal(&self, name: &str) {
        signal(&self.child, name).await;
    }

    pub async fn end(mut self) -> Ended {
        bounded(self.stdout.read_to_string(&mut self.printed))
            .await
            .unwrap();
        let output = bounded(self.child.wait_with_output()).await.unwrap();
        Ended {
            status: output.status.code().unwrap_or(-1),
            stdout: self.printed,
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}
