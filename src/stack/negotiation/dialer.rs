//! The dialer's side. It either proposes one id at a time, or predicts the answer.

use std::io;

use futures::{AsyncRead, AsyncWrite};
use libp2p_core::Endpoint;

use super::{Agreed, Negotiation};
use crate::{
    crypto::{SelectedBackend, SystemEntropy},
    error::Error,
    frame::{Framed, append_frame},
    noise::{AwaitingB, CLASSICAL_ID, Protocol},
    stack::multistream::{self, HEADER},
    upgrade::{Handshake, Secured},
};

#[allow(
    clippy::large_enum_variant,
    reason = "the large variant is the usual one"
)]
pub(crate) enum Prediction<T> {
    Right(Agreed<T>),
    Wrong(WrongPrediction),
}

/// After a wrong prediction the connection is unusable, since the listener got a message that it
/// cannot read.
pub(crate) struct WrongPrediction {
    guessed: &'static str,
    /// The index of the id that the listener's answers lead to, if they leave just one.
    pub(crate) next_prediction: Option<usize>,
}

impl WrongPrediction {
    /// Mentions the wrong prediction in the failure of a later connection.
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

/// The listener's answers to the proposals of one flight.
enum Answer {
    /// It declined the ids before this index, and took this one.
    Confirmed(usize),
    AllDeclined,
}

impl Negotiation {
    /// Sends the proposals up to `index` and that id's message A in one flight.
    pub(crate) async fn propose_optimistically<T: AsyncRead + AsyncWrite + Unpin>(
        &self,
        mut socket: T,
        index: usize,
    ) -> Result<Prediction<T>, Error> {
        let id = self.ids[index];
        let ids_left = self.ids.len() - index - 1;
        let mut handshake = self.start(Endpoint::Dialer, id);
        let (message_a, state) = match frame_message_a(&handshake) {
            Ok(written) => written,
            Err(error) => return handshake.finish(Err(error)),
        };
        let proposed = &self.ids[..=index];
        let next_prediction = match propose(&mut socket, true, proposed, &message_a).await {
            Ok(Answer::Confirmed(confirmed)) if confirmed == index => {
                let result = continue_after_a(&mut handshake, socket, state).await;
                return Ok(Prediction::Right((id, handshake.finish(result)?)));
            }
            Ok(Answer::Confirmed(earlier)) => Some(earlier),
            Ok(Answer::AllDeclined) if ids_left == 0 => {
                return handshake.finish(Err(self.all_declined(id)));
            }
            Ok(Answer::AllDeclined) if ids_left == 1 => Some(index + 1),
            Ok(Answer::AllDeclined) => None,
            Err(error) if self.ids.len() == 1 => return handshake.finish(Err(error.into())),
            // A listener that cannot read the flight may hang up before its answer arrives.
            Err(_) => None,
        };
        handshake.withdraw();
        Ok(Prediction::Wrong(WrongPrediction {
            guessed: id,
            next_prediction,
        }))
    }

    /// Proposes one id at a time, and waits for each answer.
    pub(crate) async fn ask<T: AsyncRead + AsyncWrite + Unpin>(
        &self,
        mut socket: T,
    ) -> Result<Agreed<T>, Error> {
        for (index, &id) in self.ids.iter().enumerate() {
            let is_first = index == 0;
            let is_last = index + 1 == self.ids.len();
            let mut handshake = self.start(Endpoint::Dialer, id);
            if is_last && id == CLASSICAL_ID {
                let result = self.fall_back(&mut handshake, socket, is_first).await;
                return Ok((id, handshake.finish(result)?));
            }
            let result = match ask_for(&mut socket, is_first, id).await {
                Ok(Answer::Confirmed(_)) => handshake.dial(socket, SystemEntropy).await,
                Ok(Answer::AllDeclined) if is_last => Err(self.all_declined(id)),
                Ok(Answer::AllDeclined) => {
                    handshake.withdraw();
                    continue;
                }
                Err(error) => Err(error.into()),
            };
            return Ok((id, handshake.finish(result)?));
        }
        Err(Error::NotOffered { id: CLASSICAL_ID })
    }

    /// Proposes `/noise` as the last id. Message A goes with it, since a refusal ends the dial.
    async fn fall_back<T: AsyncRead + AsyncWrite + Unpin>(
        &self,
        handshake: &mut Handshake,
        mut socket: T,
        is_first_flight: bool,
    ) -> Result<Secured<T>, Error> {
        let (message_a, state) = frame_message_a(handshake)?;
        match propose(&mut socket, is_first_flight, &[CLASSICAL_ID], &message_a).await? {
            Answer::Confirmed(_) => continue_after_a(handshake, socket, state).await,
            Answer::AllDeclined => Err(self.all_declined(CLASSICAL_ID)),
        }
    }

    /// The error for a listener that has declined every id, `last` at the end.
    fn all_declined(&self, last: &str) -> Error {
        let is_hybrid_only = !self.ids.contains(&CLASSICAL_ID);
        if is_hybrid_only
            && let Some(peer) = self.terms.peer
            && let Some(refusal) = self.settings.admission().refuse_declined_hybrid(peer)
        {
            return refusal;
        }
        Error::Unsupported {
            protocol: Protocol::under(last),
        }
    }
}

fn frame_message_a(handshake: &Handshake) -> Result<(Vec<u8>, AwaitingB<SelectedBackend>), Error> {
    let mut frame = Vec::new();
    let state = append_frame(&mut frame, |out| handshake.write_a(&mut SystemEntropy, out))?;
    Ok((frame, state))
}

async fn continue_after_a<T: AsyncRead + AsyncWrite + Unpin>(
    handshake: &mut Handshake,
    mut socket: T,
    state: AwaitingB<SelectedBackend>,
) -> Result<Secured<T>, Error> {
    multistream::receive_newline(&mut socket).await?;
    handshake.dial_after_a(Framed::new(socket), state).await
}

/// Proposes one id, and reads the whole answer.
async fn ask_for(
    socket: &mut (impl AsyncRead + AsyncWrite + Unpin),
    is_first_flight: bool,
    id: &'static str,
) -> io::Result<Answer> {
    let answer = propose(socket, is_first_flight, &[id], &[]).await?;
    multistream::receive_newline(socket).await?;
    Ok(answer)
}

/// Sends `ids` and then `trailer` in one flight, and reads the answers except for their final
/// newline.
///
/// A caller that continues with the connection reads that byte. A caller that drops the connection
/// leaves it unread, which makes TCP send a reset. The pair of ports is then free at once, so the
/// next dial can use the same port.
async fn propose(
    socket: &mut (impl AsyncRead + AsyncWrite + Unpin),
    is_first_flight: bool,
    ids: &[&'static str],
    trailer: &[u8],
) -> io::Result<Answer> {
    let header = is_first_flight.then_some(HEADER);
    let mut flight = multistream::encode(header.into_iter().chain(ids.iter().copied()));
    flight.extend_from_slice(trailer);
    multistream::send(socket, &flight).await?;
    if is_first_flight {
        multistream::receive_header(socket).await?;
    }
    for (index, id) in ids.iter().enumerate() {
        if index > 0 {
            multistream::receive_newline(socket).await?;
        }
        if multistream::receive_answer_text(socket, id).await? {
            return Ok(Answer::Confirmed(index));
        }
    }
    Ok(Answer::AllDeclined)
}
