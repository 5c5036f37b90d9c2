//! The real upgrade over a pipe: against itself, or against a peer whose payload a test writes.

use futures::future::{BoxFuture, join};
use libp2p_core::{
    Endpoint,
    upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade},
};
use libp2p_identity::{Keypair, PeerId};

use super::{
    exchange::{Received, dh_keypair},
    pipe::{Control, Socket, frame_lengths, pipe},
    task::run,
};
use crate::{
    Config, Error, Output, Protocol,
    crypto::{DhKeypair, DhPublicKey, SelectedBackend, SystemEntropy, hash::Hash},
    frame::Framed,
    noise::{self, CLASSICAL_ID, HYBRID_ID, Session},
    payload::Payload,
};

pub(crate) type Upgraded = Result<(PeerId, Output<Socket>), Error>;

pub(crate) const IDS: [&str; 2] = [HYBRID_ID, CLASSICAL_ID];

/// The role of the node under test, and the id that was negotiated.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Side(pub(crate) Endpoint, pub(crate) &'static str);

pub(crate) const SIDES: [Side; 4] = [
    Side(Endpoint::Dialer, HYBRID_ID),
    Side(Endpoint::Listener, HYBRID_ID),
    Side(Endpoint::Dialer, CLASSICAL_ID),
    Side(Endpoint::Listener, CLASSICAL_ID),
];

impl Side {
    pub(crate) fn protocol(self) -> Protocol {
        match self.1 {
            CLASSICAL_ID => Protocol::Classical,
            _ => Protocol::Hybrid,
        }
    }

    pub(crate) fn upgrade(self, config: Config, socket: Socket) -> BoxFuture<'static, Upgraded> {
        match self.0 {
            Endpoint::Dialer => config.upgrade_outbound(socket, self.1),
            Endpoint::Listener => config.upgrade_inbound(socket, self.1),
        }
    }
}

pub(crate) fn new_config() -> Config {
    Config::new(&Keypair::generate_ed25519()).unwrap()
}

/// A config with which `id` is the honest outcome of a negotiation with another such config.
pub(crate) fn config_for(id: &str) -> Config {
    match id {
        CLASSICAL_ID => new_config().with_policy(crate::Policy::AcceptHybrid),
        _ => new_config(),
    }
}

/// The dialer's result, then the listener's.
pub(crate) fn connect_over(
    (a, b): (Socket, Socket),
    dialer: Config,
    listener: Config,
    id: &'static str,
) -> (Upgraded, Upgraded) {
    run(join(
        dialer.upgrade_outbound(a, id),
        listener.upgrade_inbound(b, id),
    ))
}

pub(crate) fn connect(dialer: Config, listener: Config, id: &'static str) -> (Upgraded, Upgraded) {
    connect_over(pipe(), dialer, listener, id)
}

/// One end of a connection. The record of what it has sent starts after the handshake.
pub(crate) struct Stream {
    pub(crate) io: Output<Socket>,
    pub(crate) socket: Control,
}

impl Stream {
    pub(crate) fn new(upgraded: Upgraded, socket: Control) -> Self {
        socket.get().sent.clear();
        let (_, io) = upgraded.unwrap();
        Self { io, socket }
    }
}

/// The end that plays `side`, then its peer.
pub(crate) fn streams(Side(role, id): Side) -> (Stream, Stream) {
    let (a, b) = pipe();
    let controls = (a.control.clone(), b.control.clone());
    let (dialer, listener) = connect_over((a, b), config_for(id), config_for(id), id);
    let dialer = Stream::new(dialer, controls.0);
    let listener = Stream::new(listener, controls.1);
    match role {
        Endpoint::Dialer => (dialer, listener),
        Endpoint::Listener => (listener, dialer),
    }
}

/// Written out here, apart from the code under test.
pub(crate) fn honest_payload(identity: &Keypair, static_key: &DhPublicKey) -> Payload {
    let signed = [&b"noise-libp2p-static-key:"[..], static_key].concat();
    Payload {
        identity_key: identity.public().encode_protobuf(),
        identity_sig: identity.sign(&signed).unwrap(),
        extensions: None,
    }
}

pub(crate) const SCRIPTED_STATIC_KEY: [u8; 32] = [9; 32];

/// A scripted peer that has finished its handshake.
pub(crate) struct Scripted {
    pub(crate) session: Session<SelectedBackend>,
    /// What the node under test said of itself.
    pub(crate) received: Received,
    _open_socket: Framed<Socket>,
}

pub(crate) struct Meeting {
    pub(crate) ours: Upgraded,
    pub(crate) our_socket: Control,
    pub(crate) theirs: Result<Scripted, Error>,
}

impl Meeting {
    /// Message A from a dialer, or B from a listener. A dialer's identity would be in a second.
    #[track_caller]
    pub(crate) fn assert_sent_one_message(&self) {
        assert_eq!(frame_lengths(&self.our_socket.get().sent).len(), 1);
    }
}

/// Runs `config` against a peer whose Noise is honest, and whose payload is `payload` of its
/// static key and the handshake hash.
pub(crate) fn meet(
    config: Config,
    side: Side,
    payload: impl FnOnce(&DhPublicKey, &Hash) -> Vec<u8>,
) -> Meeting {
    let (our_socket, their_socket) = pipe();
    let control = our_socket.control.clone();
    let (ours, theirs) = run(join(
        side.upgrade(config, our_socket),
        script(their_socket, side, payload),
    ));
    Meeting {
        ours,
        our_socket: control,
        theirs,
    }
}

/// The peer of the node that plays `side`.
pub(crate) async fn script(
    their_socket: Socket,
    side: Side,
    payload: impl FnOnce(&DhPublicKey, &Hash) -> Vec<u8>,
) -> Result<Scripted, Error> {
    let mut framed = Framed::new(their_socket);
    let protocol = side.protocol();
    let entropy = &mut SystemEntropy;
    let s = dh_keypair::<SelectedBackend>(SCRIPTED_STATIC_KEY);
    let payload = |hash: &Hash| Ok(payload(s.public(), hash));
    let (session, received) = if side.0 == Endpoint::Listener {
        let write_a = |out: &mut _| noise::write_a(protocol, &[], entropy, &[], out);
        let state = framed.send(write_a).await?;
        let (state, claim) = state.read_b(framed.receive().await?)?;
        let received = claim.into();
        let session = framed.send(|out| state.write_c(&s, payload, out)).await?;
        (session, received)
    } else {
        let state = noise::read_a(protocol, &[], framed.receive().await?)?;
        let write_b = |out: &mut _| state.write_b(&s, entropy, payload, out);
        let state = framed.send(write_b).await?;
        let (session, claim) = state.read_c(framed.receive().await?)?;
        (session, claim.into())
    };
    Ok(Scripted {
        session,
        received,
        _open_socket: framed,
    })
}

/// `meet`, with the honest payload of `identity`.
pub(crate) fn meet_as(config: Config, side: Side, identity: &Keypair) -> Meeting {
    meet(config, side, |static_key, _| {
        prost::Message::encode_to_vec(&honest_payload(identity, static_key))
    })
}

/// `meet`, with an honest payload that `edit` may change.
pub(crate) fn meet_edited(
    config: Config,
    side: Side,
    edit: impl FnOnce(&mut Payload, &Keypair, &Hash),
) -> Meeting {
    meet(config, side, |static_key, hash| {
        let identity = Keypair::generate_ed25519();
        let mut payload = honest_payload(&identity, static_key);
        edit(&mut payload, &identity, hash);
        prost::Message::encode_to_vec(&payload)
    })
}
