//! Builds a node with the litep2p that the parent module selects.

use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use tokio::sync::{mpsc, oneshot};
use tokio_util::compat::TokioAsyncReadCompatExt;

use super::litep2p::{
    self, Litep2p, Litep2pEvent, ProtocolName,
    codec::ProtocolCodec,
    config::ConfigBuilder,
    protocol::{TransportEvent, TransportService, UserProtocol},
    transport::tcp,
};
use crate::node::{Node, Substream};

pub fn start_node() -> Box<dyn Node> {
    let (open_sender, open_receiver) = oneshot::channel();
    let (substream_sender, substream_receiver) = mpsc::unbounded_channel();
    let config = ConfigBuilder::new()
        .with_tcp(tcp::config::Config {
            listen_addresses: vec!["/ip4/127.0.0.1/tcp/0".parse().unwrap()],
            // As Substrate sets it.
            nodelay: true,
            ..Default::default()
        })
        .with_keep_alive_timeout(Duration::from_secs(600))
        .with_user_protocol(Box::new(RawProtocol {
            open_request: open_receiver,
            substreams: substream_sender,
        }))
        .build();
    Box::new(Litep2pNode {
        litep2p: Litep2p::new(config).unwrap(),
        open_request: Some(open_sender),
        substreams: substream_receiver,
    })
}

struct Litep2pNode {
    litep2p: Litep2p,
    open_request: Option<oneshot::Sender<()>>,
    substreams: mpsc::UnboundedReceiver<litep2p::substream::Substream>,
}

#[async_trait(?Send)]
impl Node for Litep2pNode {
    fn address(&self) -> String {
        self.litep2p.listen_addresses().next().unwrap().to_string()
    }

    async fn dial(&mut self, address: &str) {
        let address = address.parse().unwrap();
        self.litep2p.dial_address(address).await.unwrap();
    }

    async fn next_connection(&mut self) {
        match self.litep2p.next_event().await {
            Some(Litep2pEvent::ConnectionEstablished { .. }) => {}
            other => panic!("expected a connection, and got {other:?}"),
        }
    }

    fn open_substream(&mut self) {
        self.open_request.take().unwrap().send(()).unwrap();
    }

    async fn next_substream(&mut self) -> Box<dyn Substream> {
        Box::new(self.substreams.recv().await.unwrap().compat())
    }
}

/// Hands its substreams to the benchmark.
struct RawProtocol {
    open_request: oneshot::Receiver<()>,
    substreams: mpsc::UnboundedSender<litep2p::substream::Substream>,
}

#[async_trait]
impl UserProtocol for RawProtocol {
    fn protocol(&self) -> ProtocolName {
        "/bench/1".into()
    }

    fn codec(&self) -> ProtocolCodec {
        ProtocolCodec::Unspecified
    }

    async fn run(mut self: Box<Self>, mut service: TransportService) -> litep2p::Result<()> {
        while let Some(event) = service.next().await {
            match event {
                TransportEvent::ConnectionEstablished { peer, .. }
                    if self.open_request.try_recv().is_ok() =>
                {
                    service.open_substream(peer).unwrap();
                }
                TransportEvent::SubstreamOpened { substream, .. } => {
                    self.substreams.send(substream).unwrap();
                }
                _ => {}
            }
        }
        Ok(())
    }
}
