//! `probe`: tells which handshakes each of some libp2p nodes completes.
//!
//! `input` reads the addresses, `dial` turns each into nodes, and `report` prints those. A `node`
//! is the `attempt`s at one address, one for each of the protocol `ids`.

mod args;
mod attempt;
mod dial;
mod ids;
mod input;
mod node;
mod report;

use std::{io, panic, pin::pin, sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use libp2p_noise_hfs::KnownPeers;
use tokio::{runtime::Runtime, sync::mpsc};

pub use self::args::Args;
use self::{
    dial::{Clock, Dialer, Dns, Layers, Pace, Scanner},
    ids::Id,
    input::{Targets, address::Address},
    report::{Format, Goal, Json, Pins, Report, Table},
};
use crate::exit::{Exit, Fatal, print_error};

/// The longest that a finished node waits for an earlier target before it is printed.
const TICK: Duration = Duration::from_millis(500);
/// Targets that wait for another address of the same node must not leave the slots idle.
const TARGETS_PER_SLOT: usize = 8;

pub fn run(args: &Args) -> Result<Exit, Fatal> {
    let goal = goal(args)?;
    let known_peers = args.known_peers.as_ref().map(KnownPeers::load);
    let known_peers = known_peers.transpose().map_err(Fatal::bad_input)?;
    let layers = Layers::new(args.ca.as_deref(), args.psk.as_deref())?;
    let prologue = args.prologue.as_deref().unwrap_or_default();
    let targets = read_targets(args)?;

    let runtime = Runtime::new().map_err(Fatal::local)?;
    let scanner = Scanner {
        dialer: Dialer::new(args.ids(), layers, prologue)?,
        dns: runtime.block_on(async { Dns::new(args.resolver) }),
        pace: Pace::new(args.concurrency.get()),
        clock: Clock::new(args.timeout),
    };
    let mut report = Report::new(format(args), targets.addresses.len());
    let scan = scan_all(scanner, targets.addresses, known_peers, &mut report);
    let is_interrupted = runtime.block_on(scan);
    // Dropping it would wait for any name lookup that has outlived the timeout.
    runtime.shutdown_background();
    let is_interrupted = is_interrupted.map_err(Fatal::output)?;
    let tally = report.end(goal).map_err(Fatal::output)?;

    match &tally.first_skip {
        _ if is_interrupted => Ok(Exit::Interrupted),
        Some(reason) if tally.probed == 0 => {
            Err(Fatal::bad_input(format!("nothing was probed: {reason}")))
        }
        _ if !targets.faults.is_empty() => Ok(Exit::BadInput),
        _ if tally.meets(goal) => Ok(Exit::Passed),
        _ => Ok(Exit::Failed),
    }
}

fn goal(args: &Args) -> Result<Goal, Fatal> {
    let ids = args.ids();
    let has_rules = args.known_peers.is_some();
    match ids.iter().copied().any(Id::is_hybrid) {
        true if has_rules => Ok(Goal::ItsRule),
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

fn read_targets(args: &Args) -> Result<Targets, Fatal> {
    let mut targets = Targets::default();
    for argument in &args.targets {
        targets.add_argument(argument)?;
    }
    for path in &args.files {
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
    report: &mut Report,
) -> io::Result<bool> {
    let in_flight = scanner.pace.concurrency * TARGETS_PER_SLOT;
    let scanner = Arc::new(scanner);
    let (sender, mut nodes) = mpsc::unbounded_channel();
    let start = |(index, target): (usize, Address)| {
        let (scanner, sender, rules) = (scanner.clone(), sender.clone(), known_peers.clone());
        tokio::spawn(async move {
            let found = |mut node: node::Node| {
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
