//! A minimal HTTP server for Prometheus. A real node would use its own web server.

use std::{collections::VecDeque, io, sync::Arc, time::Duration};

use libp2p::metrics::Registry;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    time::{sleep, timeout},
};

const MAX_REQUEST_LEN: u64 = 8192;
const MAX_CONNECTIONS: usize = 16;
const PATIENCE: Duration = Duration::from_secs(10);

/// Answers every request with the metrics.
pub async fn serve(listener: TcpListener, registry: Registry) {
    let registry = Arc::new(registry);
    let mut connections = VecDeque::new();
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // The process may be out of files.
            sleep(Duration::from_secs(1)).await;
            continue;
        };
        let answering = timeout(PATIENCE, answer(socket, registry.clone()));
        connections.push_back(tokio::spawn(answering));

        // The oldest connection is closed, so that idle connections cannot block a scrape.
        connections.retain(|task| !task.is_finished());
        if connections.len() > MAX_CONNECTIONS
            && let Some(oldest) = connections.pop_front()
        {
            oldest.abort();
            oldest.await.ok();
        }
    }
}

async fn answer(mut socket: TcpStream, registry: Arc<Registry>) -> io::Result<()> {
    let mut request = BufReader::new((&mut socket).take(MAX_REQUEST_LEN)).lines();
    while let Some(line) = request.next_line().await? {
        if line.is_empty() {
            break;
        }
    }

    let mut body = String::new();
    prometheus_client::encoding::text::encode(&mut body, &registry).map_err(io::Error::other)?;
    let response = format!(
        "HTTP/1.1 200 OK\r\n\
         Content-Type: application/openmetrics-text; version=1.0.0; charset=utf-8\r\n\
         Content-Length: {}\r\n\
         Connection: close\r\n\r\n{body}",
        body.len()
    );
    socket.write_all(response.as_bytes()).await
}
