//! The dialing end of the interop harness.

mod harness;

use std::{process::ExitCode, time::Duration};

use futures::io::{copy, sink};
use libp2p::core::upgrade::OutboundConnectionUpgrade;
use libp2p_noise_hfs::Config;
use tokio::{net::TcpStream, time::timeout};
use tokio_util::compat::TokioAsyncReadCompatExt;

const WAIT_FOR_CLOSE: Duration = Duration::from_secs(5);

async fn dial(config: Config, host: &str, port: u16) -> harness::Result<()> {
    let socket = TcpStream::connect((host, port))
        .await
        .map_err(|cause| format!("cannot connect to {host} port {port}: {cause}"))?;
    let upgrade = config.upgrade_outbound(socket.compat(), harness::PROTOCOL_ID);
    let (peer, mut stream) = upgrade.await?;
    println!("PEER {peer}");

    harness::receive_greeting(&mut stream).await?;
    harness::send_greeting(&mut stream).await?;
    // Leaving first could reset the connection before the listener has read the greeting. How the
    // wait ends does not matter.
    timeout(WAIT_FOR_CLOSE, copy(stream, &mut sink()))
        .await
        .ok();
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let about = "Opens one TCP connection, runs the hybrid handshake and trades a greeting";
    harness::main(about, dial).await
}
