//! One handshake, in either role: its steps, what it sends, and the checks on the peer.

use std::{io, sync::Arc};

use futures::{AsyncRead, AsyncWrite};
use libp2p_core::{Endpoint, upgrade::NegotiationError};
use libp2p_identity::PeerId;

use crate::{
    config::{AccessControl, ConnectionHandle, Settings},
    crypto::{self, Entropy, SelectedBackend, hash::Hash},
    error::Error,
    frame::Framed,
    layers::Access,
    noise::{self, AwaitingB, AwaitingC, Claim, SendingB, SendingC, Session},
    observe::Report,
    payload::{
        self, Extensions, VerifiedPeer, certhashes, co_signature, muxers, protocol_list::Passed,
    },
    security::{Negotiated, SecuredBy, Security},
    stream::Output,
};

/// What the caller knows of this one connection.
#[derive(Clone)]
pub(crate) struct Terms {
    /// The ids that this node would have run, most preferred first.
    pub(crate) ids: Vec<&'static str>,
    /// The peer that was dialed.
    pub(crate) peer: Option<PeerId>,
    /// The muxers to offer inside the handshake. A peer that gets such a list skips the muxer's
    /// own negotiation, so this is empty unless the caller can skip it too.
    pub(crate) muxers: Vec<String>,
}

impl Terms {
    pub(crate) fn of(settings: &Settings) -> Self {
        Self {
            ids: settings.offered_ids(),
            peer: None,
            muxers: Vec::new(),
        }
    }
}

/// A peer that has passed every check.
struct Accepted {
    peer: VerifiedPeer,
    secured_by: SecuredBy,
    security: Security,
    muxer: Option<usize>,
}

pub(crate) struct Secured<T> {
    pub(crate) peer: PeerId,
    pub(crate) output: Output<T>,
    /// The index in `Terms::muxers` of the muxer that the handshake agreed on.
    #[cfg_attr(not(feature = "_swarm"), expect(dead_code))]
    pub(crate) muxer: Option<usize>,
}

pub(crate) struct Handshake {
    settings: Arc<Settings>,
    negotiated: Negotiated,
    terms: Terms,
    report: Report,
}

impl Handshake {
    pub(crate) fn start(settings: Arc<Settings>, negotiated: Negotiated, terms: Terms) -> Self {
        Self {
            report: Report::start(negotiated, settings.observers.clone()),
            settings,
            negotiated,
            terms,
        }
    }

    /// Reports how the handshake ended.
    pub(crate) fn finish<R>(self, result: Result<R, Error>) -> Result<R, Error> {
        let result = result.map_err(|error| explain(error, self.negotiated));
        self.report.finish(result.as_ref().err());
        result
    }

    /// Reports nothing, because another attempt replaces this one.
    #[cfg(feature = "_swarm")]
    pub(crate) fn withdraw(self) {
        self.report.withdraw();
    }

    pub(crate) async fn dial<T: AsyncRead + AsyncWrite + Unpin>(
        &mut self,
        socket: T,
        mut entropy: impl Entropy,
    ) -> Result<Secured<T>, Error> {
        let mut framed = Framed::new(socket);
        let state = framed.send(|out| self.write_a(&mut entropy, out)).await?;
        self.dial_after_a(framed, state).await
    }

    pub(crate) async fn dial_after_a<T: AsyncRead + AsyncWrite + Unpin>(
        &mut self,
        mut framed: Framed<T>,
        state: AwaitingB<SelectedBackend>,
    ) -> Result<Secured<T>, Error> {
        let (state, claim) = state.read_b(framed.receive().await?)?;
        let accepted = self.accept(&claim)?;
        let session = framed
            .send(|out| self.write_c(state, &accepted, out))
            .await?;
        Ok(self.open(framed, session, accepted))
    }

    pub(crate) async fn listen<T: AsyncRead + AsyncWrite + Unpin>(
        &mut self,
        socket: T,
        mut entropy: impl Entropy,
    ) -> Result<Secured<T>, Error> {
        let mut framed = Framed::new(socket);
        let message_a = framed.receive().await?;
        let state = noise::read_a(self.negotiated.protocol, &self.settings.prologue, message_a)?;
        let state = framed
            .send(|out| self.write_b(state, &mut entropy, out))
            .await?;
        let (session, claim) = state.read_c(framed.receive().await?)?;
        let accepted = self.accept(&claim)?;
        Ok(self.open(framed, session, accepted))
    }

    /// Every check on the peer, in order.
    fn accept(&mut self, claim: &Claim<'_>) -> Result<Accepted, Error> {
        let (peer, extensions) = VerifiedPeer::verify(claim, &self.settings.signature_cache)?;
        self.report.set_peer(peer.id());
        self.check_peer_id(&peer)?;
        let (secured_by, security) = self.check_access(&peer, &extensions)?;
        self.check_protocol_list(&peer, &extensions)?;
        if self.negotiated.role == Endpoint::Dialer {
            certhashes::check(&extensions, &self.settings.certhashes)?;
        }
        let muxer = muxers::agree(&self.terms.muxers, &extensions, self.negotiated.role)?;
        Ok(Accepted {
            peer,
            secured_by,
            security,
            muxer,
        })
    }

    fn check_peer_id(&self, peer: &VerifiedPeer) -> Result<(), Error> {
        match self.terms.peer {
            Some(expected) if expected != peer.id() => Err(Error::WrongPeer {
                expected: Box::new(expected),
                obtained: Box::new(peer.id()),
                source: None,
            }),
            _ => Ok(()),
        }
    }

    fn check_access(
        &mut self,
        peer: &VerifiedPeer,
        extensions: &Extensions,
    ) -> Result<(SecuredBy, Security), Error> {
        let mut shown = Security::new(self.negotiated.protocol);
        shown.co_signature = co_signature::verify(peer, extensions, self.negotiated);
        let secured_by = SecuredBy::Handshake(shown);
        let mut security = shown;
        security.is_pinned = Access::check(&self.settings, peer.id(), secured_by)?;
        self.report.set_security(security);
        Ok((secured_by, security))
    }

    fn check_protocol_list(
        &mut self,
        peer: &VerifiedPeer,
        extensions: &Extensions,
    ) -> Result<(), Error> {
        let check = self.settings.downgrade_check;
        match check.apply(peer, extensions, &self.terms.ids, self.negotiated)? {
            Passed::NoDowngradeFound => {}
            Passed::Downgraded(downgrade) => self.report.tolerate_downgrade(downgrade),
        }
        Ok(())
    }

    pub(crate) fn write_a(
        &self,
        entropy: &mut impl Entropy,
        out: &mut Vec<u8>,
    ) -> Result<AwaitingB<SelectedBackend>, crypto::Error> {
        noise::write_a(
            self.negotiated.protocol,
            &self.settings.prologue,
            entropy,
            &[],
            out,
        )
    }

    fn write_b(
        &self,
        state: SendingB<SelectedBackend>,
        entropy: &mut impl Entropy,
        out: &mut Vec<u8>,
    ) -> Result<AwaitingC<SelectedBackend>, crypto::Error> {
        let payload = |hash: &Hash| {
            let mut extensions = self.extensions(hash)?;
            extensions.webtransport_certhashes = certhashes::encode(&self.settings.certhashes);
            Ok(payload::of_listener(&self.settings.identity, extensions))
        };
        state.write_b(&*self.settings.static_key, entropy, payload, out)
    }

    fn write_c(
        &self,
        state: SendingC<SelectedBackend>,
        listener: &Accepted,
        out: &mut Vec<u8>,
    ) -> Result<Session<SelectedBackend>, crypto::Error> {
        let payload = |hash: &Hash| {
            let extensions = self.extensions(hash)?;
            Ok(payload::of_dialer(
                &self.settings.identity,
                &listener.peer,
                extensions,
            ))
        };
        state.write_c(&*self.settings.static_key, payload, out)
    }

    /// The extensions that both roles send.
    #[cfg_attr(not(feature = "ml-dsa"), expect(unused_variables))]
    fn extensions(&self, payload_hash: &Hash) -> Result<Extensions, crypto::Error> {
        let settings = &self.settings;
        let mut extensions = Extensions {
            stream_muxers: payload::encode_ids(&self.terms.muxers),
            ..Extensions::default()
        };
        if settings
            .downgrade_check
            .sends_list(self.negotiated.protocol)
        {
            extensions.unsigned_protocols = payload::encode_ids(&self.terms.ids);
        }
        #[cfg(feature = "ml-dsa")]
        if let Some(key) = &settings.ml_dsa_key {
            extensions.co_signature =
                co_signature::sign(key, &settings.identity, self.negotiated, payload_hash)?;
        }
        Ok(extensions)
    }

    fn open<T>(
        &self,
        framed: Framed<T>,
        session: Session<SelectedBackend>,
        accepted: Accepted,
    ) -> Secured<T> {
        let peer = accepted.peer.id();
        let handle = Access::admit(&self.settings, peer, accepted.secured_by);
        if self.negotiated.role == Endpoint::Dialer {
            handle.hang_up_watch().expect_answer();
        }
        Secured {
            peer,
            output: Output::new(framed, session, accepted.security, &accepted.peer, handle),
            muxer: accepted.muxer,
        }
    }
}

/// Turns the socket errors that are really the peer's answer into errors that say so.
fn explain(error: Error, Negotiated { role, protocol, .. }: Negotiated) -> Error {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof, WriteZero};

    let Error::Io(cause) = &error else {
        return error;
    };
    match cause.kind() {
        _ if is_declined(cause) => Error::Unsupported { protocol },
        UnexpectedEof | ConnectionReset | ConnectionAborted | BrokenPipe | WriteZero => {
            Error::Closed { protocol, role }
        }
        _ => error,
    }
}

/// Under `V1Lazy` the handshake starts before the listener has answered the proposal, so its
/// refusal arrives as an error of the first read.
fn is_declined(error: &io::Error) -> bool {
    let Some(cause) = error.get_ref() else {
        return false;
    };
    #[cfg(feature = "libp2p-0_56")]
    if let Some(libp2p_core_0_43::upgrade::NegotiationError::Failed) = cause.downcast_ref() {
        return true;
    }
    matches!(cause.downcast_ref(), Some(NegotiationError::Failed))
}
