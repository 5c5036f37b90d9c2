//! The listener's side: it answers proposals until one has an id that it offers.

use std::io;

use futures::{AsyncRead, AsyncWrite};
use libp2p_core::Endpoint;

use super::{Agreed, Negotiation};
use crate::{
    crypto::SystemEntropy,
    error::Error,
    noise::{CLASSICAL_ID, HYBRID_ID, Protocol},
    stack::{
        activity::note_received,
        multistream::{self, HEADER, NOT_AVAILABLE},
    },
};

/// Twice what a node can offer. A dialer that goes on after these is wasting this node's time.
const MAX_PROPOSALS: usize = 64;

enum Outcome {
    Confirmed(&'static str),
    NoCommonId,
    /// The dialer left after the hybrid id was declined. It may have predicted that id, and may
    /// return with `/noise`, so this does not show that the two have no id in common.
    HybridDeclined,
}

impl Negotiation {
    pub(crate) async fn answer<T: AsyncRead + AsyncWrite + Unpin>(
        &self,
        mut socket: T,
    ) -> Result<Agreed<T>, Error> {
        let role = Endpoint::Listener;
        match self.answer_proposals(&mut socket).await? {
            Outcome::Confirmed(id) => {
                let mut handshake = self.start(role, id);
                let result = handshake.listen(socket, SystemEntropy).await;
                Ok((id, handshake.finish(result)?))
            }
            Outcome::NoCommonId => {
                let id = self.ids.last().copied().unwrap_or(CLASSICAL_ID);
                let protocol = Protocol::under(id);
                self.start(role, id)
                    .finish(Err(Error::Unsupported { protocol }))
            }
            Outcome::HybridDeclined => {
                let protocol = Protocol::Hybrid;
                self.start(role, HYBRID_ID)
                    .finish(Err(Error::Closed { protocol, role }))
            }
        }
    }

    /// Fails if the dialer proposes nothing, as in a port scan. No handshake is reported then.
    async fn answer_proposals(
        &self,
        socket: &mut (impl AsyncRead + AsyncWrite + Unpin),
    ) -> io::Result<Outcome> {
        multistream::receive_header(socket).await?;
        note_received();
        multistream::send(socket, &multistream::encode([HEADER])).await?;
        let mut proposal = multistream::receive(socket).await?;
        for _ in 0..MAX_PROPOSALS {
            if let Some(&id) = self.ids.iter().find(|id| id.as_bytes() == proposal) {
                multistream::send(socket, &multistream::encode([id])).await?;
                return Ok(Outcome::Confirmed(id));
            }
            // This fails if the dialer hangs up, or if its message A comes in place of a proposal.
            match decline(socket).await {
                Ok(next) => proposal = next,
                Err(_) if proposal == HYBRID_ID.as_bytes() => return Ok(Outcome::HybridDeclined),
                Err(_) => break,
            }
        }
        Ok(Outcome::NoCommonId)
    }
}

/// Declines a proposal, and returns the next.
async fn decline(socket: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> io::Result<Vec<u8>> {
    multistream::send(socket, &multistream::encode([NOT_AVAILABLE])).await?;
    multistream::receive(socket).await
}
