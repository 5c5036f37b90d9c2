//! Agrees on a protocol id and runs its handshake, in as few round trips as the plan allows.

mod dialer;
mod listener;
mod plan;

use std::sync::Arc;

use libp2p_core::Endpoint;
use libp2p_identity::PeerId;

pub(crate) use self::{dialer::Prediction, plan::Plan};
use crate::{
    config::Settings,
    security::Negotiated,
    upgrade::{Handshake, Secured, Terms},
};

/// The id that ran, and the connection.
pub(crate) type Agreed<T> = (&'static str, Secured<T>);

pub(crate) struct Negotiation {
    settings: Arc<Settings>,
    /// The ids to propose or to accept, most preferred first.
    ids: Vec<&'static str>,
    terms: Terms,
}

impl Negotiation {
    /// For a dialer that proposes `ids`.
    pub(crate) fn of_dialer(
        settings: Arc<Settings>,
        ids: Vec<&'static str>,
        peer: Option<PeerId>,
        muxers: &[String],
    ) -> Self {
        // The peer's rule may keep an id out of `ids`. The list for the downgrade check must leave
        // that id out too, or the peer would see a downgrade.
        let mut listed_ids = settings.offered_ids();
        listed_ids.retain(|id| ids.contains(id));
        let terms = Terms {
            ids: listed_ids,
            peer,
            muxers: muxers.to_vec(),
        };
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
        // Of several muxers, a js-libp2p dialer picks by the listener's order, and every other
        // dialer by its own. A listener cannot tell which dialer it has met, so it offers its
        // muxers in the handshake only if there is just one.
        let muxers = if muxers.len() == 1 { muxers } else { &[] };
        let ids = settings.offered_ids();
        Self::of_dialer(settings, ids, peer, muxers)
    }

    fn start(&self, role: Endpoint, id: &'static str) -> Handshake {
        Handshake::start(
            self.settings.clone(),
            Negotiated::new(role, id),
            self.terms.clone(),
        )
    }
}
