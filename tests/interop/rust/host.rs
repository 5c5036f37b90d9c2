//! The host contract of `../README.md`: a libp2p host with yamux, ping and a bulk transfer.

mod bare;
mod bulk;
#[path = "../../../examples/common/causes.rs"]
mod causes;
mod options;
mod set_up;

use std::{error::Error, process::ExitCode, sync::mpsc, time::Duration};

use clap::Parser;
use futures::StreamExt;
use libp2p::{Multiaddr, PeerId, identity::Keypair, multiaddr::Protocol, swarm::SwarmEvent};
use libp2p_noise_hfs::Security;

use causes::causes;
use options::{Options, Role, SetUp};
use set_up::{BehaviourEvent, Swarm, new_swarm};

const DEADLINE: Duration = Duration::from_secs(120);

type Fallible<T> = Result<T, Box<dyn Error>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let outcome = tokio::time::timeout(DEADLINE, play(Options::parse())).await;
    match outcome.unwrap_or_else(|elapsed| Err(elapsed.into())) {
        Ok(()) => {
            println!("INTEROP_OK");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("ERROR {}", causes(&*error).escape_debug());
            ExitCode::FAILURE
        }
    }
}

async fn play(options: Options) -> Fallible<()> {
    let identity = Keypair::generate_ed25519();
    println!("LOCAL {}", identity.public().to_peer_id());
    let config = options.config(&identity)?;
    if options.set_up == SetUp::Bare && !options.websocket {
        return bare::play(config, &options.role).await;
    }

    let (observed, handshakes) = mpsc::channel();
    let config = config.with_observer(move |event| {
        if let Some(security) = event.security() {
            observed.send((event.protocol_id(), security)).ok();
        }
    });
    let mut host = Host {
        swarm: new_swarm(identity, config, &options)?,
        handshakes,
    };
    match options.role {
        Role::Listen { port } => host.listen(options.address(port)).await,
        Role::Dial { port, peer, met } => {
            let address = |port| options.address(port).with(Protocol::P2p(peer));
            if let Some(port) = met {
                host.meet(address(port), peer).await?;
            }
            host.dial(address(port), peer).await
        }
    }
}

struct Host {
    swarm: Swarm,
    /// The protocol id and the security of each handshake that succeeded.
    handshakes: mpsc::Receiver<(&'static str, Security)>,
}

enum Step {
    Connected(PeerId),
    Pinged(Duration),
    Closed,
}

impl Host {
    async fn listen(mut self, address: Multiaddr) -> Fallible<()> {
        let mut control = self.swarm.behaviour().streams.new_control();
        let mut incoming = control.accept(bulk::ID)?;
        self.swarm.listen_on(address)?;
        let transfer = async {
            let (_, mut stream) = incoming.next().await.ok_or("the host stopped")?;
            bulk::receive(&mut stream).await?;
            bulk::send(&mut stream).await?;
            Ok(stream)
        };
        // The stream stays open until the dialer, having read everything, hangs up.
        let hung_up = async {
            loop {
                match self.next_step().await? {
                    Step::Connected(peer) => self.describe_connection(peer),
                    Step::Pinged(_) => {}
                    Step::Closed => return Fallible::Ok(()),
                }
            }
        };
        tokio::try_join!(transfer, hung_up)?;
        Ok(())
    }

    /// An earlier connection, from which the transport may learn. The contract's lines omit it.
    async fn meet(&mut self, address: Multiaddr, peer: PeerId) -> Fallible<()> {
        self.swarm.dial(address)?;
        while !matches!(self.next_step().await?, Step::Pinged(_)) {}
        self.swarm.disconnect_peer_id(peer).ok();
        while !matches!(self.next_step().await?, Step::Closed) {}
        for (protocol_id, _) in self.handshakes.try_iter() {
            println!("MET {protocol_id}");
        }
        Ok(())
    }

    async fn dial(mut self, address: Multiaddr, peer: PeerId) -> Fallible<()> {
        let mut control = self.swarm.behaviour().streams.new_control();
        self.swarm.dial(address)?;
        let time = loop {
            match self.next_step().await? {
                Step::Connected(peer) => self.describe_connection(peer),
                Step::Pinged(time) => break time,
                Step::Closed => return Err("the connection closed before a ping".into()),
            }
        };
        println!("PING {}", time.as_millis());
        tokio::spawn(self.swarm.for_each(async |_| {}));
        let mut stream = control.open_stream(peer, bulk::ID).await?;
        bulk::send(&mut stream).await?;
        bulk::receive(&mut stream).await
    }

    async fn next_step(&mut self) -> Fallible<Step> {
        loop {
            match self.swarm.select_next_some().await {
                SwarmEvent::NewListenAddr { address, .. } => {
                    if let Some(Protocol::Tcp(port)) = address.iter().nth(1) {
                        println!("READY {port}");
                    }
                }
                SwarmEvent::ConnectionEstablished { peer_id, .. } => {
                    return Ok(Step::Connected(peer_id));
                }
                SwarmEvent::IncomingConnectionError { error, .. } => return Err(error.into()),
                SwarmEvent::OutgoingConnectionError { error, .. } => return Err(error.into()),
                SwarmEvent::Behaviour(BehaviourEvent::Ping(event)) => {
                    return Ok(Step::Pinged(event.result?));
                }
                SwarmEvent::ConnectionClosed { .. } => return Ok(Step::Closed),
                _ => {}
            }
        }
    }

    fn describe_connection(&self, peer: PeerId) {
        for (protocol_id, security) in self.handshakes.try_iter() {
            println!("SECURITY {protocol_id}");
            if let Some(fingerprint) = security.fingerprint() {
                println!("COSIGNED {fingerprint}");
                println!("PINNED {}", security.is_pinned());
            }
        }
        println!("PEER {peer}");
    }
}
