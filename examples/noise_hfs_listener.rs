//! The listening end of the interop harness.

mod harness;

use std::process::ExitCode;

use futures::AsyncWriteExt;
use libp2p::core::upgrade::InboundConnectionUpgrade;
use libp2p_noise_hfs::Config;
use tokio::net::TcpListener;
use tokio_util::compat::TokioAsyncReadCompatExt;

async fn listen(config: Config, host: &str, port: u16) -> harness::Result<()> {
    let listener = TcpListener::bind((host, port))
        .await
        .map_err(|cause| format!("cannot listen on {host} port {port}: {cause}"))?;
    println!("READY {}", listener.local_addr()?.port());

    let (socket, _) = listener.accept().await?;
    let upgrade = config.upgrade_inbound(socket.compat(), harness::PROTOCOL_ID);
    let (peer, mut stream) = upgrade.await?;
    println!("PEER {peer}");

    harness::send_greeting(&mut stream).await?;
    harness::receive_greeting(&mut stream).await?;
    // Both greetings have passed, so a dialer that has already gone is no failure.
    stream.close().await.ok();
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let about = "Accepts one TCP connection, runs the hybrid handshake and trades a greeting";
    harness::main(about, listen).await
}
