//! A visit to one node: a connection for each protocol id, one after the other.

use std::time::{Duration, Instant};

use super::{
    clock::Clock,
    dialer::Dialer,
    link::{Endpoint, Line, Stream, TurnedAway},
    negotiate,
};
use crate::probe::{
    attempt::{Attempt, Status},
    ids::Id,
};

const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// js-libp2p counts connections by the second.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// For a node that has only ever hung up, which may be no libp2p node at all.
const MAX_UNANSWERED_RETRIES: u32 = 6;
const MAX_WAIT_FOR_CLOSE: Duration = Duration::from_millis(500);

pub struct Visit<'a> {
    dialer: &'a Dialer,
    endpoint: &'a Endpoint,
    clock: Clock,
    attempts: Vec<Attempt>,
    /// Whether the node has ever sent the multistream-select header.
    has_answered: bool,
    /// Since it last did.
    retries: u32,
}

enum Failure {
    TurnedAway(TurnedAway),
    Other(String),
}

impl<'a> Visit<'a> {
    pub fn new(dialer: &'a Dialer, endpoint: &'a Endpoint, clock: Clock) -> Self {
        Self {
            dialer,
            endpoint,
            clock,
            attempts: Vec::new(),
            has_answered: false,
            retries: 0,
        }
    }

    pub async fn run(mut self) -> Vec<Attempt> {
        for &id in &self.dialer.ids {
            let attempt = loop {
                let (attempt, failure) = self.attempt(id).await;
                match failure {
                    Some(Failure::TurnedAway(how)) if self.back_off(&how).await => {}
                    _ => break attempt,
                }
            };
            self.attempts.push(attempt);
        }
        if !self.has_answered {
            let hint = match self.dialer.layers.has_pnet() {
                true => " (is --psk this node's key?)",
                false => " (a node in a private network needs --psk)",
            };
            let suspect = self.attempts.iter_mut().filter(|a| a.may_be_private);
            suspect
                .flat_map(|a| &mut a.error)
                .for_each(|error| error.push_str(hint));
        }
        self.attempts
    }

    /// Waits, if the node may be limiting its connections and there is time for another try.
    async fn back_off(&mut self, how: &TurnedAway) -> bool {
        let most = if how.is_hang_up {
            MAX_UNANSWERED_RETRIES
        } else {
            1
        };
        let pause = FIRST_PAUSE
            .saturating_mul(2_u32.saturating_pow(self.retries))
            .min(LONGEST_PAUSE);
        if (!self.has_answered && self.retries >= most)
            || self.clock.left() < pause + 3 * FIRST_PAUSE
        {
            return false;
        }
        self.retries += 1;
        self.clock.run(tokio::time::sleep(pause)).await.is_some()
    }

    async fn attempt(&mut self, id: Id) -> (Attempt, Option<Failure>) {
        let mut attempt = Attempt::new(id, Status::Completed);
        let started = Instant::now();
        let mut line = None;
        let result = match self.clock.run(Line::connect(self.endpoint.socket)).await {
            Some(Ok((connected, stream))) => {
                line = Some(connected);
                self.converse(stream, &mut attempt, started).await
            }
            Some(Err(cause)) => {
                attempt.is_unreachable = true;
                Err(Failure::Other(format!("cannot connect: {cause}")))
            }
            None => Err(Failure::Other(self.clock.no_answer())),
        };
        if attempt.status != Status::Declined && attempt.peer.is_none() {
            attempt.milliseconds = milliseconds_since(started);
        }
        if let Err(Failure::TurnedAway(TurnedAway { cause, .. }) | Failure::Other(cause)) = &result
        {
            attempt.end(Status::Failed, cause);
        }
        if let Some(line) = line {
            let patience = MAX_WAIT_FOR_CLOSE.min(self.clock.limit() / 20);
            self.clock.run_for(patience, line.hang_up()).await;
        }
        (attempt, result.err())
    }

    async fn converse(
        &mut self,
        stream: Stream,
        attempt: &mut Attempt,
        started: Instant,
    ) -> Result<(), Failure> {
        let (dialer, id) = (self.dialer, attempt.id);
        let mut stream = self.greet(stream, attempt).await?;
        (self.has_answered, self.retries) = (true, 0);
        let handshake = async {
            if !negotiate::is_accepted(&mut stream, id.text()).await? {
                return Ok(Some(stream));
            }
            let mut secured = dialer.secure(stream, attempt).await?;
            attempt.milliseconds = milliseconds_since(started);
            negotiate::await_encrypted_reply(&mut secured)
                .await
                .map(|()| None)
        };
        // A path that drops hybrid's large messages must leave time to try `/noise`.
        let is_last = dialer.ids.last() == Some(&id);
        let share = self.clock.left() / if is_last { 1 } else { 2 };
        let result = self
            .clock
            .run_for(share, handshake)
            .await
            .unwrap_or_else(|| {
                Err(format!(
                    "the handshake stalled: no answer within {share:.1?}, its share of the timeout"
                ))
            });
        if let Some(declined) = result.map_err(Failure::Other)? {
            attempt.status = Status::Declined;
            attempt.milliseconds = milliseconds_since(started);
            self.end_with_another_id(declined, id).await;
        }
        Ok(())
    }

    async fn greet(&mut self, stream: Stream, attempt: &mut Attempt) -> Result<Stream, Failure> {
        let layers = &self.dialer.layers;
        let greeting = async {
            let stream = layers.add_websocket(stream, self.endpoint).await?;
            attempt.may_be_private = true;
            let mut stream = layers.add_pnet(stream).await?;
            negotiate::propose(&mut stream, attempt.id.text()).await?;
            Ok(stream)
        };
        // Nothing up to the header depends on the id, so silence here may take all the time.
        match self.clock.run(greeting).await {
            Some(greeted) => greeted.map_err(Failure::TurnedAway),
            None => {
                // A private node speaks first, so it is silent only to the wrong key.
                attempt.may_be_private = layers.has_pnet();
                Err(Failure::Other(self.clock.no_answer()))
            }
        }
    }

    /// A node counts a dialer that leaves after a refusal as a peer that it shares no id with,
    /// which is an alarm in a rollout. So the connection goes on with an id that should work.
    async fn end_with_another_id(&mut self, mut stream: Stream, declined: Id) {
        let dialer = self.dialer;
        let completed = self.attempts.iter().find(|a| a.is_completed());
        let untried =
            (declined.is_hybrid() && dialer.ids.contains(&Id::Classical)).then_some(Id::Classical);
        let Some(id) = completed.map(|attempt| attempt.id).or(untried) else {
            return;
        };
        let handshake = async {
            if negotiate::is_accepted_instead(&mut stream, id.text()).await? {
                let unreported = &mut Attempt::new(id, Status::Completed);
                let mut secured = dialer.secure(stream, unreported).await?;
                negotiate::await_encrypted_reply(&mut secured).await?;
            }
            Ok::<_, String>(())
        };
        self.clock.run_for(self.clock.left() / 4, handshake).await;
    }
}

fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_micros() as f64 / 1000.0
}
