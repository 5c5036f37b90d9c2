//! Agrees on an id and runs its handshake, in as few round trips as the plan allows.

mod plan;

use std::{io, sync::Arc};

use futures::{AsyncRead, AsyncWrite};
use libp2p_core::Endpoint;
use libp2p_identity::PeerId;

pub(crate) use self::plan::Plan;
use crate::{
    crypto::{SelectedBackend, SystemEntropy},
    error::{Error, Refusal},
    frame::{Framed, append_frame},
    multistream::{self, HEADER, NOT_AVAILABLE},
    noise::AwaitingB,
    peers::Rule,
    protocol::{CLASSICAL_ID, Negotiated, Protocol},
    settings::Settings,
    upgrade::{Handshake, Secured, Terms},
};

/// Twice what a node can offer. A dialer that goes on after these is wasting this node's time.
const MAX_PROPOSALS: usize = 64;

/// The id that ran, and the connection.
pub(crate) type Agreed<T> = (&'static str, Secured<T>);

pub(crate) struct Negotiation {
    settings: Arc<Settings>,
    /// Those of `terms.ids` that this half of a split `Config` has.
    ids: Vec<&'static str>,
    terms: Terms,
}

/// A wrong guess, which has used its connection up.
pub(crate) struct Miss {
    guessed: &'static str,
    /// The place of the id that the listener's answers lead to, if they leave just one.
    pub(crate) told: Option<usize>,
}

impl Miss {
    /// Says what came before the failure of a later connection.
    pub(crate) fn explain(&self, error: Error) -> Error {
        match error {
            Error::Io(_) | Error::Closed { .. } => Error::SecondDial {
                guessed: self.guessed,
                cause: Box::new(error),
            },
            error => error,
        }
    }
}

impl Negotiation {
    /// For a dialer that proposes `ids`.
    pub(crate) fn of_dialer(
        settings: Arc<Settings>,
        ids: Vec<&'static str>,
        peer: Option<PeerId>,
        muxers: &[String],
    ) -> Self {
        let (mut terms, offered) = (Terms::of(&settings), settings.offered_ids());
        terms
            .ids
            .retain(|id| ids.contains(id) || !offered.contains(id));
        (terms.peer, terms.muxers) = (peer, muxers.to_vec());
        Self {
            settings,
            ids,
            terms,
        }
    }

    pub(crate) fn of_listener(
        settings: Arc<Settings>,
        peer: Option<PeerId>,
        muxers: &[String],
    ) -> Self {
        // A js-libp2p dialer goes by the listener's order, and every other by its own.
        let muxers = if muxers.len() == 1 { muxers } else { &[] };
        let ids = settings.offered_ids();
        Self::of_dialer(settings, ids, peer, muxers)
    }

    /// Sends the proposals up to `place` and that id's message A in one flight.
    pub(crate) async fn guess<T: AsyncRead + AsyncWrite + Unpin>(
        &self,
        mut socket: T,
        place: usize,
    ) -> Result<Result<Agreed<T>, Miss>, Error> {
        let (ids, id) = (&self.ids, self.ids[place]);
        let mut handshake = self.start(Endpoint::Dialer, id);
        let result = match propose_with_a(&mut socket, &handshake, true, &ids[..=place]).await {
            Ok((Some(confirmed), state)) if confirmed == place => {
                handshake.dial_after_a(Framed::new(socket), state).await
            }
            Ok((None, _)) if place + 1 == ids.len() => Err(self.declined(id)),
            // A listener that chokes on the flight may hang up before its answer is read. With
            // one id there is nothing to dial again for.
            Err(error @ Error::Io(_)) if ids.len() == 1 => Err(error),
            answer @ (Ok(_) | Err(Error::Io(_))) => {
                handshake.withdraw();
                let only_one_left = (place + 2 == ids.len()).then_some(place + 1);
                let told = answer
                    .ok()
                    .and_then(|(confirmed, _)| confirmed.or(only_one_left));
                return Ok(Err(Miss { guessed: id, told }));
            }
            Err(error) => Err(error),
        };
        handshake.finish(result).map(|secured| Ok((id, secured)))
    }

    /// Proposes one id at a time. Only a last `/noise` comes with its message A.
    pub(crate) async fn ask<T: AsyncRead + AsyncWrite + Unpin>(
        &self,
        mut socket: T,
    ) -> Result<Agreed<T>, Error> {
        for (place, &id) in self.ids.iter().enumerate() {
            let (is_first, is_last) = (place == 0, place + 1 == self.ids.len());
            let mut handshake = self.start(Endpoint::Dialer, id);
            let result = if is_last && id == CLASSICAL_ID {
                match propose_with_a(&mut socket, &handshake, is_first, &[id]).await {
                    Ok((Some(_), state)) => {
                        handshake.dial_after_a(Framed::new(socket), state).await
                    }
                    Ok((None, _)) => Err(self.declined(id)),
                    Err(error) => Err(error),
                }
            } else {
                match propose(&mut socket, is_first, &[id], &[]).await {
                    Ok(Some(_)) => handshake.dial(socket, SystemEntropy).await,
                    Ok(None) if is_last => Err(self.declined(id)),
                    Ok(None) => {
                        handshake.withdraw();
                        continue;
                    }
                    Err(error) => Err(error.into()),
                }
            };
            return handshake.finish(result).map(|secured| (id, secured));
        }
        Err(Error::NotOffered { id: CLASSICAL_ID })
    }

    pub(crate) async fn answer<T: AsyncRead + AsyncWrite + Unpin>(
        &self,
        mut socket: T,
    ) -> Result<Agreed<T>, Error> {
        let agreed = self.answer_proposals(&mut socket).await?;
        let id = agreed.or(self.ids.last().copied()).unwrap_or(CLASSICAL_ID);
        let mut handshake = self.start(Endpoint::Listener, id);
        let result = match agreed {
            Some(_) => handshake.listen(socket, SystemEntropy).await,
            None => Err(Error::Unsupported {
                protocol: Protocol::under(id),
            }),
        };
        handshake.finish(result).map(|secured| (id, secured))
    }

    /// `None` if the dialer proposed ids, and none of this node's. One that proposes nothing,
    /// such as a port scan, has begun no negotiation to report.
    async fn answer_proposals(
        &self,
        socket: &mut (impl AsyncRead + AsyncWrite + Unpin),
    ) -> io::Result<Option<&'static str>> {
        multistream::receive_header(socket).await?;
        multistream::send(socket, &multistream::encode([HEADER])).await?;
        let mut proposal = multistream::receive(socket).await?;
        for _ in 0..MAX_PROPOSALS {
            if let Some(&id) = self.ids.iter().find(|id| id.as_bytes() == proposal) {
                multistream::send(socket, &multistream::encode([id])).await?;
                return Ok(Some(id));
            }
            // After a refusal the dialer hangs up, or its message A arrives as nonsense.
            let next = async {
                multistream::send(socket, &multistream::encode([NOT_AVAILABLE])).await?;
                multistream::receive(socket).await
            };
            match next.await {
                Ok(next) => proposal = next,
                Err(_) => break,
            }
        }
        Ok(None)
    }

    fn start(&self, role: Endpoint, id: &'static str) -> Handshake {
        Handshake::start(
            self.settings.clone(),
            Negotiated::new(role, id),
            self.terms.clone(),
        )
    }

    /// The listener has declined every id, `last` at the end.
    fn declined(&self, last: &str) -> Error {
        let is_hybrid_only = !self.ids.contains(&CLASSICAL_ID);
        match self
            .terms
            .peer
            .map(|peer| (peer, self.settings.known_peers.rule(&peer)))
        {
            Some((peer, rule)) if is_hybrid_only && rule != Rule::Any => {
                rule.refuse(peer, Refusal::DeclinedHybrid)
            }
            _ => Error::Unsupported {
                protocol: Protocol::under(last),
            },
        }
    }
}

/// Sends `ids` and then `trailer` in one flight. Returns the place of the first that is confirmed.
async fn propose(
    socket: &mut (impl AsyncRead + AsyncWrite + Unpin),
    is_first_flight: bool,
    ids: &[&'static str],
    trailer: &[u8],
) -> io::Result<Option<usize>> {
    let header = is_first_flight.then_some(HEADER);
    let mut flight = multistream::encode(header.into_iter().chain(ids.iter().copied()));
    flight.extend_from_slice(trailer);
    multistream::send(socket, &flight).await?;
    if is_first_flight {
        multistream::receive_header(socket).await?;
    }
    for (place, id) in ids.iter().enumerate() {
        if multistream::receive_answer(socket, id).await? {
            return Ok(Some(place));
        }
    }
    Ok(None)
}

async fn propose_with_a(
    socket: &mut (impl AsyncRead + AsyncWrite + Unpin),
    handshake: &Handshake,
    is_first_flight: bool,
    ids: &[&'static str],
) -> Result<(Option<usize>, AwaitingB<SelectedBackend>), Error> {
    let mut message_a = Vec::new();
    let state = append_frame(&mut message_a, |out| {
        handshake.write_a(&mut SystemEntropy, out)
    })?;
    Ok((
        propose(socket, is_first_flight, ids, &message_a).await?,
        state,
    ))
}
