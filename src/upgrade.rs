//! libp2p's upgrade traits, and the driver of each role.

use std::{io, pin::Pin, sync::Arc};

use futures::{AsyncRead, AsyncWrite};
use libp2p_core::{
    Endpoint, UpgradeInfo,
    upgrade::{InboundConnectionUpgrade, NegotiationError, OutboundConnectionUpgrade},
};
use libp2p_identity::PeerId;

use crate::{
    config::{Config, Settings},
    crypto::{Entropy, SystemEntropy, hash::Hash},
    error::Error,
    frame::Framed,
    noise::{self, Claim},
    observe::Report,
    payload::{self, Extensions, VerifiedPeer, certhashes, protocol_list},
    protocol::{Negotiated, Protocol},
    stream::Output,
};

impl UpgradeInfo for Config {
    type Info = &'static str;
    type InfoIter = std::vec::IntoIter<&'static str>;

    fn protocol_info(&self) -> Self::InfoIter {
        self.settings.offered_ids().into_iter()
    }
}

impl<T> InboundConnectionUpgrade<T> for Config
where
    T: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    type Output = (PeerId, Output<T>);
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Output, Error>> + Send>>;

    fn upgrade_inbound(self, socket: T, id: &'static str) -> Self::Future {
        Box::pin(upgrade(self, socket, Endpoint::Listener, id, SystemEntropy))
    }
}

impl<T> OutboundConnectionUpgrade<T> for Config
where
    T: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    type Output = (PeerId, Output<T>);
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Output, Error>> + Send>>;

    fn upgrade_outbound(self, socket: T, id: &'static str) -> Self::Future {
        Box::pin(upgrade(self, socket, Endpoint::Dialer, id, SystemEntropy))
    }
}

pub(crate) fn upgrade<T: AsyncRead + AsyncWrite + Unpin>(
    config: Config,
    socket: T,
    role: Endpoint,
    id: &'static str,
    entropy: impl Entropy,
) -> impl Future<Output = Result<(PeerId, Output<T>), Error>> {
    // Outside the future, so that one which is dropped before its first poll is reported too.
    let handshake = Handshake::start(config, role, id);
    async move {
        let mut handshake = handshake?;
        let framed = Framed::new(socket);
        let result = match role {
            Endpoint::Dialer => handshake.dial(framed, entropy).await,
            Endpoint::Listener => handshake.listen(framed, entropy).await,
        };
        let result = result.map_err(|error| explain(error, handshake.negotiated.protocol));
        handshake.report.finish(result.as_ref().err());
        result
    }
}

struct Handshake {
    settings: Arc<Settings>,
    offered: Vec<&'static str>,
    negotiated: Negotiated,
    report: Report,
}

impl Handshake {
    fn start(Config { settings }: Config, role: Endpoint, id: &'static str) -> Result<Self, Error> {
        let offered = settings.offered_ids();
        if !offered.contains(&id) {
            return Err(Error::NotOffered { id });
        }
        let negotiated = Negotiated::new(role, id);
        Ok(Self {
            report: Report::start(negotiated, settings.observers.clone()),
            settings,
            offered,
            negotiated,
        })
    }

    async fn dial<T: AsyncRead + AsyncWrite + Unpin>(
        &mut self,
        mut framed: Framed<T>,
        mut entropy: impl Entropy,
    ) -> Result<(PeerId, Output<T>), Error> {
        let (local, protocol) = (self.settings.clone(), self.negotiated.protocol);

        let write_a =
            |out: &mut _| noise::write_a(protocol, &local.prologue, &mut entropy, &[], out);
        let state = framed.send(write_a).await?;

        let (state, claim) = state.read_b(framed.receive().await?)?;
        let peer = self.accept(&claim)?;

        let payload = |hash: &_| {
            Ok(payload::of_dialer(
                &local.identity,
                &peer,
                self.signed_list(hash)?,
            ))
        };
        let write_c = |out: &mut _| state.write_c(&*local.static_key, payload, out);
        let session = framed.send(write_c).await?;

        Ok((peer.id(), Output::new(framed, session, protocol, &peer)))
    }

    async fn listen<T: AsyncRead + AsyncWrite + Unpin>(
        &mut self,
        mut framed: Framed<T>,
        mut entropy: impl Entropy,
    ) -> Result<(PeerId, Output<T>), Error> {
        let (local, protocol) = (self.settings.clone(), self.negotiated.protocol);

        let state = noise::read_a(protocol, &local.prologue, framed.receive().await?)?;

        let payload = |hash: &_| {
            let mut extensions = self.signed_list(hash)?;
            extensions.webtransport_certhashes = certhashes::encode(&local.certhashes);
            Ok(payload::of_listener(&local.identity, extensions))
        };
        let write_b = |out: &mut _| state.write_b(&*local.static_key, &mut entropy, payload, out);
        let state = framed.send(write_b).await?;

        let (session, claim) = state.read_c(framed.receive().await?)?;
        let peer = self.accept(&claim)?;

        Ok((peer.id(), Output::new(framed, session, protocol, &peer)))
    }

    fn signed_list(&self, payload_hash: &Hash) -> Result<Extensions, Error> {
        if !self
            .settings
            .downgrade_check
            .sends_list(self.negotiated.protocol)
        {
            return Ok(Extensions::default());
        }
        protocol_list::sign(&self.settings.identity, &self.offered, payload_hash)
    }

    /// Verifies the peer's identity, then its view of the negotiation, then its certhashes.
    fn accept(&mut self, claim: &Claim<'_>) -> Result<VerifiedPeer, Error> {
        let (peer, extensions) = VerifiedPeer::verify(claim)?;
        self.report.identify(peer.id());

        let check = self.settings.downgrade_check;
        if let Some(downgrade) = check.apply(&peer, &extensions, &self.offered, self.negotiated)? {
            self.report.tolerate(downgrade);
        }
        if self.negotiated.role == Endpoint::Dialer {
            certhashes::check(&extensions, &self.settings.certhashes)?;
        }
        Ok(peer)
    }
}

/// Turns the socket errors that are really the peer's answer into errors that say so.
fn explain(error: Error, protocol: Protocol) -> Error {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof, WriteZero};

    let Error::Io(cause) = &error else {
        return error;
    };
    // Under `V1Lazy` the handshake starts before the listener has answered the proposal, so its
    // refusal arrives as an error of the first read.
    let negotiation = cause.get_ref().and_then(|inner| inner.downcast_ref());
    match (negotiation, cause.kind()) {
        (Some(NegotiationError::Failed), _) => Error::Unsupported { protocol },
        (_, UnexpectedEof | ConnectionReset | ConnectionAborted | BrokenPipe | WriteZero) => {
            Error::Closed { protocol }
        }
        _ => error,
    }
}
