//! `probe`: tells which handshakes each of some libp2p nodes completes.
//!
//! `input` reads the addresses, `dial` turns each into nodes, and `report` prints those. A `node`
//! is the `attempt`s at one address, one for each of the protocol `ids`.

mod args;
mod attempt;
mod dial;
mod ids;
pub mod input;
mod node;
mod report;

use std::{io, panic, pin::pin, sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use libp2p_noise_hfs::KnownPeers;
use tokio::{runtime::Runtime, sync::mpsc};

pub use self::{
    args::{Args, Options},
    ids::Id,
    input::address::Address,
    node::{Node, strictest_rule},
    report::{Format, Goal, Tally},
};
use self::{
    dial::{Clock, Dialer, Dns, Layers, Pace, Scanner},
    input::{Targets, secrets::Credentials},
    report::{Json, Pins, Report, Table},
};
use crate::{
    exit::{Exit, Fatal, print_error},
    rules,
};

/// The longest that a finished node waits for an earlier target before it is printed.
const TICK: Duration = Duration::from_millis(500);
/// Targets that wait for another address of the same node must not leave the slots idle.
const TARGETS_PER_SLOT: usize = 8;

/// How a scan went.
pub struct Scan {
    pub tally: Tally,
    pub is_interrupted: bool,
    pub has_bad_entry: bool,
}

pub fn run(args: &Args) -> Result<Exit, Fatal> {
    let ids = args.options.ids(args.tls);
    let goal = goal(args, &ids)?;
    let known_peers = args.known_peers.as_deref().map(rules::load).transpose()?;
    let Scan {
        tally,
        is_interrupted,
        has_bad_entry,
    } = scan(&args.options, ids, known_peers, goal, &mut *format(args))?;
    if is_interrupted {
        return Ok(Exit::Interrupted);
    }
    tally.require_a_probe()?;
    Ok(match tally.meets(goal) {
        _ if has_bad_entry => Exit::BadInput,
        true => Exit::Passed,
        false => Exit::Failed,
    })
}

/// Probes the targets, and hands each node to `format`.
pub fn scan(
    options: &Options,
    ids: Vec<Id>,
    known_peers: Option<KnownPeers>,
    goal: Goal,
    format: &mut dyn Format,
) -> Result<Scan, Fatal> {
    let layers = Layers::new(options.ca.as_deref(), options.psk.as_deref())?;
    let credentials = Credentials::load(options.identity.as_deref(), options.key.as_deref())?;
    let prologue = options.prologue.as_deref().unwrap_or_default();
    let targets = read_targets(options)?;

    let runtime = Runtime::new().map_err(Fatal::local)?;
    let scanner = Scanner {
        dialer: Dialer::new(ids, layers, credentials, prologue)?,
        dns: runtime.block_on(async { Dns::new(options.resolver) }),
        pace: Pace::new(options.concurrency.get()),
        clock: Clock::new(options.timeout),
    };
    let mut report = Report::new(format, targets.addresses.len());
    let scan = scan_all(scanner, targets.addresses, known_peers, &mut report);
    let is_interrupted = runtime.block_on(scan);
    // Dropping it would wait for any name lookup that has outlived the timeout.
    runtime.shutdown_background();
    Ok(Scan {
        is_interrupted: is_interrupted.map_err(Fatal::output)?,
        tally: report.end(goal).map_err(Fatal::output)?,
        has_bad_entry: !targets.faults.is_empty(),
    })
}

fn goal(args: &Args, ids: &[Id]) -> Result<Goal, Fatal> {
    let has_rules = args.known_peers.is_some();
    match ids.iter().copied().any(Id::is_hybrid) {
        true if has_rules => Ok(Goal::ItsRule),
        true if args.pin => Ok(Goal::HybridPin),
        true => Ok(Goal::Hybrid),
        false if has_rules || args.pin => Err(Fatal::bad_input(
            "--pin and --known-peers need a hybrid attempt, which --protocol leaves out",
        )),
        false => Ok(Goal::AnyHandshake),
    }
}

fn format(args: &Args) -> Box<dyn Format> {
    match (args.json, args.pin) {
        (true, _) => Box::new(Json::default()),
        (_, true) => Box::new(Pins::default()),
        _ => Box::new(Table),
    }
}

fn read_targets(options: &Options) -> Result<Targets, Fatal> {
    let mut targets = Targets::default();
    for argument in &options.targets {
        targets.add_argument(argument)?;
    }
    for path in &options.files {
        targets.add_file(path)?;
    }
    targets.faults.iter().for_each(|fault| print_error(fault));
    if targets.addresses.is_empty() {
        return Err(Fatal::bad_input("there is no address to probe"));
    }
    Ok(targets)
}

/// Tells whether Ctrl-C cut the scan short.
async fn scan_all(
    scanner: Scanner,
    targets: Vec<Address>,
    known_peers: Option<KnownPeers>,
    report: &mut Report<'_>,
) -> io::Result<bool> {
    let in_flight = scanner.pace.concurrency * TARGETS_PER_SLOT;
    let scanner = Arc::new(scanner);
    let (sender, mut nodes) = mpsc::unbounded_channel();
    let start = |(index, target): (usize, Address)| {
        let (scanner, sender, rules) = (scanner.clone(), sender.clone(), known_peers.clone());
        tokio::spawn(async move {
            let found = |mut node: Node| {
                if let Some(rules) = &rules {
                    node.check(rules);
                }
                // Nobody listens after Ctrl-C.
                let _ = sender.send((index, node));
            };
            scanner.scan(&target, &found).await;
            index
        })
    };
    let targets = stream::iter(targets).enumerate();
    let mut finished = targets.map(start).buffer_unordered(in_flight);
    let mut interrupt = pin!(tokio::signal::ctrl_c());
    let mut ticks = tokio::time::interval(TICK);
    loop {
        tokio::select! {
            // So that Ctrl-C loses no node that has been found.
            biased;
            Some((index, node)) = nodes.recv() => report.add(index, node),
            _ = &mut interrupt => return Ok(true),
            _ = ticks.tick() => report.tick()?,
            next = finished.next() => match next {
                Some(Ok(index)) => {
                    while let Ok((index, node)) = nodes.try_recv() {
                        report.add(index, node);
                    }
                    report.finish_target(index)?;
                }
                Some(Err(failure)) => panic::resume_unwind(failure.into_panic()),
                None => return Ok(false),
            },
        }
    }
}
