//! The limits on pending handshakes, and which connections share each of them.

use std::{collections::HashMap, time::Duration};

use futures::channel::oneshot;

use super::{
    Kind, Origin,
    table::{Decision, Id, Table},
};

const MAX_DEFAULT_LIMIT: usize = 2048;
/// soketto allocates the announced size of a message at once, so each of these may hold 1 MiB.
const MAX_WEBSOCKET: usize = 512;
const MAX_RELAYED: usize = 256;

/// A limit that has been reached.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(super) enum Limit {
    #[error("the limit of {0} pending inbound handshakes is reached")]
    Direct(usize),
    #[error("the limit of {0} pending inbound WebSocket handshakes is reached")]
    WebSocket(usize),
    #[error("the limit of {MAX_RELAYED} pending relayed handshakes is reached")]
    Relayed,
}

impl Limit {
    pub(super) fn remedy(self) -> &'static str {
        match self {
            Self::WebSocket(MAX_WEBSOCKET) | Self::Relayed => {
                "peers must dial again later, since with_max_pending_inbound cannot raise this limit"
            }
            Self::Direct(_) | Self::WebSocket(_) => {
                "if these peers are legitimate, raise the open-file limit or call \
                 StackBuilder::with_max_pending_inbound"
            }
        }
    }
}

/// Half the files that the process may open now, so that it follows a limit that is raised later.
pub(super) fn default_limit() -> usize {
    #[cfg(unix)]
    if let Ok(files) = rlimit::Resource::NOFILE.get_soft() {
        return (files / 2).min(MAX_DEFAULT_LIMIT as u64) as usize;
    }
    MAX_DEFAULT_LIMIT
}

#[derive(Default)]
pub(super) struct Slots {
    occupants: HashMap<Id, Occupant>,
    /// TCP and WebSocket.
    direct: Table,
    /// These are in `direct` too.
    websocket: Table,
    relayed: Table,
}

pub(super) struct Occupant {
    pub(super) origin: Origin,
    /// Tells the handshake's task that it has lost its slot.
    pub(super) evict: oneshot::Sender<Limit>,
}

impl Slots {
    /// The limit that a new connection meets, if any, and what to do about it.
    pub(super) fn decide(
        &self,
        origin: Origin,
        limit: usize,
        now: Duration,
    ) -> Option<(Limit, Decision)> {
        let websocket_limit = (limit / 2).clamp(1, MAX_WEBSOCKET);
        let (reached, table) = match origin.kind {
            Kind::Relayed if self.relayed.len() >= MAX_RELAYED => (Limit::Relayed, &self.relayed),
            Kind::WebSocket if self.websocket.len() >= websocket_limit => {
                (Limit::WebSocket(websocket_limit), &self.websocket)
            }
            Kind::Tcp | Kind::WebSocket if self.direct.len() >= limit => {
                (Limit::Direct(limit), &self.direct)
            }
            _ => return None,
        };
        Some((reached, table.decide(origin.source, now)))
    }

    pub(super) fn insert(&mut self, id: Id, occupant: Occupant, deadline: Duration) {
        self.update_tables(id, occupant.origin, Some(deadline));
        self.occupants.insert(id, occupant);
    }

    /// Does nothing if the handshake has lost its slot.
    pub(super) fn set_deadline(&mut self, id: Id, deadline: Duration) {
        if let Some(occupant) = self.occupants.get(&id) {
            self.update_tables(id, occupant.origin, Some(deadline));
        }
    }

    pub(super) fn remove(&mut self, id: Id) -> Option<Occupant> {
        let occupant = self.occupants.remove(&id)?;
        self.update_tables(id, occupant.origin, None);
        Some(occupant)
    }

    fn update_tables(&mut self, id: Id, origin: Origin, deadline: Option<Duration>) {
        match origin.kind {
            Kind::Tcp => self.direct.set(origin.source, id, deadline),
            Kind::WebSocket => {
                self.direct.set(origin.source, id, deadline);
                self.websocket.set(origin.source, id, deadline);
            }
            Kind::Relayed => self.relayed.set(origin.source, id, deadline),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{super::Source, *};

    fn origin(kind: Kind, source: u32) -> Origin {
        let source = Source::Ip4(source);
        Origin { kind, source }
    }

    /// Each group is a number of handshakes from one origin, none of them overdue.
    fn filled(groups: &[(usize, Origin)]) -> Slots {
        let mut slots = Slots::default();
        let origins = groups.iter().flat_map(|&(count, it)| vec![it; count]);
        for (id, origin) in (0..).zip(origins) {
            let evict = oneshot::channel().0;
            slots.insert(id, Occupant { origin, evict }, Duration::MAX);
        }
        slots
    }

    #[test]
    fn websocket_at_its_share_displaces_only_websocket() {
        let slots = filled(&[(4, origin(Kind::WebSocket, 1)), (4, origin(Kind::Tcp, 2))]);
        let decide = |origin, limit| slots.decide(origin, limit, Duration::ZERO);
        assert_eq!(
            decide(origin(Kind::WebSocket, 3), 8),
            Some((Limit::WebSocket(4), Decision::Replace(3)))
        );
        assert_eq!(decide(origin(Kind::Tcp, 3), 9), None);
        assert_eq!(decide(origin(Kind::WebSocket, 3), 10), None);
    }

    #[test]
    fn below_its_share_websocket_competes_with_tcp() {
        let mut slots = filled(&[(8, origin(Kind::Tcp, 1))]);
        let newcomer = origin(Kind::WebSocket, 2);
        assert_eq!(
            slots.decide(newcomer, 8, Duration::ZERO),
            Some((Limit::Direct(8), Decision::Replace(7)))
        );
        slots.remove(7);
        slots.set_deadline(7, Duration::ZERO);
        assert_eq!(slots.decide(newcomer, 8, Duration::ZERO), None);
    }

    #[test]
    fn the_setting_raises_neither_the_websocket_ceiling_nor_the_limit_of_relays() {
        let [websocket, relayed] = [Kind::WebSocket, Kind::Relayed].map(|kind| origin(kind, 1));
        let mut slots = filled(&[(512, websocket), (256, relayed)]);
        let decide = |origin| slots.decide(origin, 100_000, Duration::ZERO);
        assert_eq!(
            decide(websocket),
            Some((Limit::WebSocket(512), Decision::Refuse))
        );
        assert_eq!(decide(relayed), Some((Limit::Relayed, Decision::Refuse)));
        slots.remove(512);
        assert_eq!(slots.decide(relayed, 0, Duration::ZERO), None);
    }
}
