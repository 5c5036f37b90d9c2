//! A visit to one node: a connection for each protocol id, one after the other.

use std::time::{Duration, Instant};

use super::{
    clock::Clock,
    dialer::Dialer,
    link::{CloseHandle, Endpoint, Stream, TurnedAway},
    negotiate,
};
use crate::probe::{
    attempt::{Attempt, Status},
    ids::Id,
};

const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// js-libp2p counts connections by the second.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// The retries for a node that has only ever hung up, and so may not be a libp2p node.
const MAX_UNANSWERED_RETRIES: u32 = 6;
/// A retry is made only if this much time is left after the pause.
const MIN_TIME_FOR_RETRY: Duration = Duration::from_millis(600);
const MAX_WAIT_FOR_CLOSE: Duration = Duration::from_millis(500);

pub struct Visit<'a> {
    dialer: &'a Dialer,
    endpoint: &'a Endpoint,
    clock: Clock,
    attempts: Vec<Attempt>,
    /// Whether the node has ever sent the multistream-select header.
    has_answered: bool,
    /// The retries since the node last sent that header.
    retries: u32,
}

enum Failure {
    TurnedAway(TurnedAway),
    Other(String),
}

/// The node's response to a proposed id.
enum Answer {
    /// It accepted the id, and completed the handshake.
    Completed,
    /// It declined the id, and waits on this stream for another.
    Declined(Stream),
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
            let attempt = self.attempt_with_retries(id).await;
            self.attempts.push(attempt);
        }
        if !self.has_answered {
            self.hint_at_private_network();
        }
        self.attempts
    }

    async fn attempt_with_retries(&mut self, id: Id) -> Attempt {
        loop {
            let (attempt, failure) = self.attempt(id).await;
            let Some(Failure::TurnedAway(turned_away)) = failure else {
                return attempt;
            };
            if !self.back_off(&turned_away).await {
                return attempt;
            }
        }
    }

    fn hint_at_private_network(&mut self) {
        let hint = if self.dialer.layers.has_pnet() {
            " (is --psk this node's key?)"
        } else {
            " (a node in a private network needs --psk)"
        };
        for attempt in &mut self.attempts {
            if attempt.may_be_private
                && let Some(error) = &mut attempt.error
            {
                error.push_str(hint);
            }
        }
    }

    /// Pauses and returns true, if the node may be limiting its connections and there is time for
    /// another try.
    async fn back_off(&mut self, turned_away: &TurnedAway) -> bool {
        let max_retries = if turned_away.is_hang_up {
            MAX_UNANSWERED_RETRIES
        } else {
            1
        };
        let pause = FIRST_PAUSE
            .saturating_mul(2_u32.saturating_pow(self.retries))
            .min(LONGEST_PAUSE);
        let is_out_of_retries = !self.has_answered && self.retries >= max_retries;
        let is_out_of_time = self.clock.left() < pause + MIN_TIME_FOR_RETRY;
        if is_out_of_retries || is_out_of_time {
            return false;
        }
        self.retries += 1;
        self.clock.run(tokio::time::sleep(pause)).await.is_some()
    }

    async fn attempt(&mut self, id: Id) -> (Attempt, Option<Failure>) {
        let mut attempt = Attempt::new(id, Status::Completed);
        let started = Instant::now();
        let mut close_handle = None;
        let result = match self
            .clock
            .run(CloseHandle::connect(self.endpoint.socket))
            .await
        {
            Some(Ok((handle, stream))) => {
                close_handle = Some(handle);
                self.negotiate_and_secure(stream, &mut attempt, started)
                    .await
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
        if let Some(handle) = close_handle {
            let patience = MAX_WAIT_FOR_CLOSE.min(self.clock.limit() / 20);
            self.clock.run_for(patience, handle.hang_up()).await;
        }
        (attempt, result.err())
    }

    async fn negotiate_and_secure(
        &mut self,
        stream: Stream,
        attempt: &mut Attempt,
        started: Instant,
    ) -> Result<(), Failure> {
        let dialer = self.dialer;
        let id = attempt.id;
        let mut stream = self.propose(stream, attempt).await?;
        self.has_answered = true;
        self.retries = 0;
        let handshake = async {
            if !negotiate::is_accepted(&mut stream, id.text()).await? {
                return Ok(Answer::Declined(stream));
            }
            let mut secured = dialer.secure(stream, attempt).await?;
            attempt.milliseconds = milliseconds_since(started);
            negotiate::await_encrypted_reply(&mut secured).await?;
            Ok(Answer::Completed)
        };
        // A path that drops hybrid's large messages must leave time to try `/noise`.
        let share = if dialer.ids.last() == Some(&id) {
            self.clock.left()
        } else {
            self.clock.left() / 2
        };
        let Some(answer) = self.clock.run_for(share, handshake).await else {
            return Err(Failure::Other(format!(
                "the handshake stalled: no answer within {share:.1?}, its share of the timeout"
            )));
        };
        if let Answer::Declined(declined) = answer.map_err(Failure::Other)? {
            attempt.status = Status::Declined;
            attempt.milliseconds = milliseconds_since(started);
            self.end_with_another_id(declined, id).await;
        }
        Ok(())
    }

    async fn propose(&mut self, stream: Stream, attempt: &mut Attempt) -> Result<Stream, Failure> {
        let layers = &self.dialer.layers;
        let proposal = async {
            let stream = layers.add_websocket(stream, self.endpoint).await?;
            attempt.may_be_private = true;
            let mut stream = layers.add_pnet(stream).await?;
            negotiate::propose(&mut stream, attempt.id.text()).await?;
            Ok(stream)
        };
        // Nothing up to the header depends on the id, so silence here may take all the time.
        match self.clock.run(proposal).await {
            Some(result) => result.map_err(Failure::TurnedAway),
            None => {
                // A node in a private network sends its nonce at once. Silence therefore suggests a
                // private network only if the probe has read that nonce with the wrong key.
                attempt.may_be_private = layers.has_pnet();
                Err(Failure::Other(self.clock.no_answer()))
            }
        }
    }

    /// If a dialer disconnects after a declined id, the node counts it as `unsupported`, which can
    /// trigger alerts during a migration. The probe therefore continues with an id that should
    /// work.
    async fn end_with_another_id(&mut self, mut stream: Stream, declined: Id) {
        let dialer = self.dialer;
        let completed = self.attempts.iter().find(|attempt| attempt.is_completed());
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
