//! The harness contract with this host's options, which the harness's examples do not take.

use std::net::Ipv4Addr;

use futures::io::{copy, sink};
use libp2p::core::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade};
use libp2p_noise_hfs::{Config, Protocol};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::compat::TokioAsyncReadCompatExt;

use crate::{Fallible, options::Role};

#[expect(dead_code, reason = "only the greetings are needed")]
#[path = "../../../examples/harness/mod.rs"]
mod harness;

pub async fn play(config: Config, role: &Role) -> Fallible<()> {
    let id = Protocol::Hybrid.id();
    match *role {
        Role::Listen { port } => {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
            println!("READY {}", listener.local_addr()?.port());
            let (socket, _) = listener.accept().await?;
            let (peer, mut stream) = config.upgrade_inbound(socket.compat(), id).await?;
            println!("PEER {peer}");
            harness::send_greeting(&mut stream).await?;
            harness::receive_greeting(&mut stream).await
        }
        Role::Dial { port, .. } => {
            let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
            let (peer, mut stream) = config.upgrade_outbound(socket.compat(), id).await?;
            println!("PEER {peer}");
            harness::receive_greeting(&mut stream).await?;
            harness::send_greeting(&mut stream).await?;
            // Waits for the listener to close, however it does.
            copy(stream, &mut sink()).await.ok();
            Ok(())
        }
    }
}
