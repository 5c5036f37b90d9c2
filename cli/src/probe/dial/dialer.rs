//! A visit to one node: a connection for each protocol id, one after the other.

use std::time::{Duration, Instant};

use libp2p::{core::upgrade::OutboundConnectionUpgrade, identity::Keypair, tls};
use libp2p_noise_hfs::{Config, DowngradeCheck, Error};

use super::{
    clock::Clock,
    layers::Layers,
    link::{Endpoint, Line, Stream},
    negotiate,
};
use crate::{
    exit::Fatal,
    probe::{
        attempt::{Attempt, Status},
        ids::Id,
    },
};

const PAUSE_BEFORE_RETRY: Duration = Duration::from_millis(200);
const MAX_WAIT_FOR_CLOSE: Duration = Duration::from_millis(500);

pub struct Dialer {
    pub ids: Vec<Id>,
    identity: Keypair,
    noise: Config,
    layers: Layers,
}

enum Failure {
    /// The node took the connection, but sent no multistream-select header.
    TurnedAway(String),
    Other(String),
}

impl Dialer {
    pub fn new(ids: Vec<Id>, layers: Layers, prologue: &[u8]) -> Result<Self, Fatal> {
        let identity = Keypair::generate_ed25519();
        let noise = Config::new(&identity)
            .map_err(Fatal::local)?
            .with_hybrid_alias(Id::HybridAlias.text())
            .with_prologue(prologue.to_vec())
            // Each connection proposes one id on purpose, which the check would take amiss.
            .with_downgrade_check(DowngradeCheck::Off);
        Ok(Self {
            ids,
            identity,
            noise,
            layers,
        })
    }

    pub async fn visit(&self, endpoint: &Endpoint, mut clock: Clock) -> Vec<Attempt> {
        let mut attempts = Vec::new();
        for &id in &self.ids {
            let (mut attempt, is_turned_away) = self.attempt(endpoint, id, &mut clock).await;
            // A node that limits its connections may still have been counting the last one.
            if is_turned_away && clock.left() > 4 * PAUSE_BEFORE_RETRY {
                clock.run(tokio::time::sleep(PAUSE_BEFORE_RETRY)).await;
                (attempt, _) = self.attempt(endpoint, id, &mut clock).await;
            }
            attempts.push(attempt);
        }
        attempts
    }

    async fn attempt(&self, endpoint: &Endpoint, id: Id, clock: &mut Clock) -> (Attempt, bool) {
        let mut attempt = Attempt::new(id, Status::Completed);
        let started = Instant::now();
        let mut line = None;
        let result = match clock.run(Line::connect(endpoint.socket)).await {
            Some(Ok((connected, stream))) => {
                line = Some(connected);
                self.converse(stream, endpoint, &mut attempt, started, clock)
                    .await
            }
            Some(Err(cause)) => {
                attempt.is_unreachable = true;
                Err(Failure::Other(format!("cannot connect: {cause}")))
            }
            None => Err(Failure::Other(clock.no_answer())),
        };
        if attempt.peer.is_none() {
            attempt.milliseconds = milliseconds_since(started);
        }
        if let Err(Failure::TurnedAway(cause) | Failure::Other(cause)) = &result {
            attempt.end(Status::Failed, cause);
        }
        if let Some(line) = line {
            let patience = MAX_WAIT_FOR_CLOSE.min(clock.limit() / 20);
            clock.run_for(patience, line.hang_up()).await;
        }
        (attempt, matches!(result, Err(Failure::TurnedAway(_))))
    }

    async fn converse(
        &self,
        stream: Stream,
        endpoint: &Endpoint,
        attempt: &mut Attempt,
        started: Instant,
        clock: &mut Clock,
    ) -> Result<(), Failure> {
        let id = attempt.id;
        // Nothing up to the header depends on the id, so silence here may take all the time.
        let mut stream = match clock.run(self.greet(stream, endpoint, id)).await {
            Some(greeted) => greeted.map_err(Failure::TurnedAway)?,
            None if self.layers.has_pnet() => Err(Failure::Other(self.hint(clock.no_answer())))?,
            None => Err(Failure::Other(clock.no_answer()))?,
        };
        let handshake = async {
            if !negotiate::is_accepted(&mut stream, id.text()).await? {
                attempt.status = Status::Declined;
                return Ok(());
            }
            let mut secured = match id {
                Id::Tls => self.tls(stream, attempt).await?,
                _ => self.noise(stream, attempt).await?,
            };
            attempt.milliseconds = milliseconds_since(started);
            negotiate::await_encrypted_reply(&mut secured).await
        };
        // A path that drops hybrid's large messages must leave time to try `/noise`.
        let is_last = self.ids.last() == Some(&id);
        let share = clock.left() / if is_last { 1 } else { 2 };
        let result = clock.run_for(share, handshake).await.unwrap_or_else(|| {
            Err(format!(
                "the handshake stalled: no answer within {share:.1?}, its share of the timeout"
            ))
        });
        result.map_err(Failure::Other)
    }

    async fn greet(&self, stream: Stream, endpoint: &Endpoint, id: Id) -> Result<Stream, String> {
        let stream = self.layers.add_websocket(stream, endpoint).await?;
        let proposed = async {
            let mut stream = self.layers.add_pnet(stream).await?;
            negotiate::propose(&mut stream, id.text()).await?;
            Ok(stream)
        };
        proposed.await.map_err(|cause| self.hint(cause))
    }

    fn hint(&self, cause: String) -> String {
        if self.layers.has_pnet() {
            format!("{cause} (is --psk this node's key?)")
        } else {
            format!("{cause} (a node in a private network needs --psk)")
        }
    }

    async fn noise(&self, stream: Stream, attempt: &mut Attempt) -> Result<Stream, String> {
        let upgrade = self.noise.clone();
        let result = upgrade.upgrade_outbound(stream, attempt.id.text()).await;
        let (peer, secured) = result.map_err(|cause| match cause {
            Error::BadHandshakeTag => format!("{cause} (give the node's with --prologue)"),
            _ => cause.to_string(),
        })?;
        attempt.peer = Some(peer);
        attempt.security = Some(secured.security());
        Ok(Box::new(secured))
    }

    async fn tls(&self, stream: Stream, attempt: &mut Attempt) -> Result<Stream, String> {
        // A shared one would remember the last node's group, and lead with it at the next.
        let upgrade = tls::Config::new(&self.identity).map_err(|cause| cause.to_string())?;
        let result = upgrade.upgrade_outbound(stream, attempt.id.text()).await;
        let (peer, secured) = result.map_err(|error| match error {
            tls::UpgradeError::ClientUpgrade(cause) => format!("TLS failed: {cause}"),
            _ => format!("TLS failed: {error}"),
        })?;
        let group = secured.get_ref().1.negotiated_key_exchange_group();
        attempt.peer = Some(peer);
        attempt.key_exchange = group.map(|group| format!("{:?}", group.name()));
        Ok(Box::new(secured))
    }
}

fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_micros() as f64 / 1000.0
}
