//! Replays the `console` blocks of a page of the manual in a shell, on free ports.

use std::{
    env,
    net::{TcpListener, UdpSocket},
    os::unix::fs::symlink,
    process::Stdio,
};

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{ChildStdin, ChildStdout, Command},
    time::Instant,
};

use super::{PATIENCE, bounded, process::PROGRAMS};

/// Each command of the `console` blocks, with the lines that follow it.
fn steps(page: &str) -> Vec<(&str, Vec<&str>)> {
    let mut steps = Vec::<(_, Vec<_>)>::new();
    for block in page.split("```console\n").skip(1) {
        for line in block.lines().take_while(|line| *line != "```") {
            match line.strip_prefix("$ ") {
                Some(command) => steps.push((command, Vec::new())),
                None => steps.last_mut().unwrap().1.push(line),
            }
        }
    }
    steps
}

/// `…` in the pattern stands for any text.
fn fits(pattern: &str, line: &str) -> bool {
    match pattern.split_once('…') {
        None => pattern == line,
        Some((start, rest)) => line.strip_prefix(start).is_some_and(|line| {
            (0..=line.len()).any(|at| line.get(at..).is_some_and(|end| fits(rest, end)))
        }),
    }
}

/// Below the range that the system hands out, where no other test can take it meanwhile.
fn free_port() -> u16 {
    let is_free = |port: &u16| {
        TcpListener::bind(("127.0.0.1", *port)).is_ok()
            && UdpSocket::bind(("127.0.0.1", *port)).is_ok()
    };
    let mut ports = (0..100).map(|_| rand::random_range(10_000..30_000));
    ports.find(is_free).unwrap()
}

struct Shell(ChildStdin, Lines<BufReader<ChildStdout>>);

impl Shell {
    async fn run(&mut self, command: &str) -> Vec<String> {
        let script = format!("{command}\necho END\n");
        self.0.write_all(script.as_bytes()).await.unwrap();
        let mut printed = Vec::new();
        loop {
            match bounded(self.1.next_line()).await.unwrap().unwrap() {
                line if line == "END" => return printed,
                line => printed.push(line),
            }
        }
    }
}

/// Panics unless each command prints what the page shows.
pub async fn replay(page: &str) {
    let folder = tempfile::tempdir().unwrap();
    for program in ["my-node", "node", "noise-hfs"] {
        symlink(&PROGRAMS[program], folder.path().join(program)).unwrap();
    }
    let mut bash = Command::new("bash")
        .current_dir(&folder)
        .env("PATH", format!(".:{}", env::var("PATH").unwrap()))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let output = BufReader::new(bash.stdout.take().unwrap()).lines();
    let mut shell = Shell(bash.stdin.take().unwrap(), output);
    // The shell ends with its input, also when this test fails.
    shell.run("trap 'kill $(jobs -p) 2>/dev/null' EXIT").await;

    let page = page.replace("4001", "{a}").replace("4002", "{b}");
    let page = page.replace("{a}", &free_port().to_string());
    let page = page.replace("{b}", &free_port().to_string());
    let steps = steps(&page);
    assert!(steps.len() > 10);
    for (command, expected) in steps {
        // A reader sees standard error too. After `kill`, it has only bash's note on the job.
        let typed = if command.starts_with("kill ") {
            command.to_owned()
        } else {
            format!("{{ {command}\n}} 2>&1")
        };
        let deadline = Instant::now() + PATIENCE;
        loop {
            let printed = shell.run(&typed).await;
            let mut pairs = expected.iter().zip(&printed);
            if printed.len() == expected.len() && pairs.all(|(it, line)| fits(it, line)) {
                break;
            }
            // `try` waits a fixed time, which a busy machine may overrun.
            let may_wait = command.starts_with("try ") && Instant::now() < deadline;
            assert!(may_wait, "$ {command}\n{}", printed.join("\n"));
        }
    }
    drop(shell);
    bounded(bash.wait()).await.unwrap();
}
