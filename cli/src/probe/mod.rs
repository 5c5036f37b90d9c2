//! `probe`: shows which handshakes each node completes.
//!
//! `input` reads the addresses, `dial` turns each into nodes, and `report` prints those. A `node`
//! is the `attempt`s at one address, one for each of the protocol `ids`. A dry run gives each node
//! a `verdict`.

mod args;
mod attempt;
mod dial;
mod ids;
pub mod input;
mod node;
mod report;
mod verdict;

use std::{io, panic, pin::pin, sync::Arc, time::Duration};

use futures::{StreamExt, stream};
use tokio::{runtime::Runtime, sync::mpsc};

pub use self::{
    args::{Args, Options},
    ids::Id,
    input::address::Address,
    node::{Node, strictest_rule, strictness},
    report::{Format, Goal, Tally},
};
use self::{
    dial::{Clock, Dialer, Dns, Layers, Pace, Scanner},
    input::{Target, Targets, secrets::Credentials},
    report::{Json, Report, Table},
    verdict::DryRun,
};
use crate::{
    exit::{Exit, Fatal, print_error},
    interrupt, rules,
};

/// The longest that a finished node waits for an earlier target before it is printed.
const TICK: Duration = Duration::from_millis(500);
/// More targets are started than can connect, because some wait for another address of their node.
const TARGETS_PER_SLOT: usize = 8;

/// How a scan went.
pub struct Scan {
    pub tally: Tally,
    has_bad_entry: bool,
}

impl Scan {
    pub fn exit(&self, has_passed: bool) -> Exit {
        if self.has_bad_entry {
            Exit::BadInput
        } else if has_passed {
            Exit::Passed
        } else {
            Exit::Failed
        }
    }
}

pub fn run(args: &Args) -> Result<Exit, Fatal> {
    let ids = args.ids();
    let goal = goal(args, &ids)?;
    let dry_run = match &args.known_peers {
        Some(path) => Some(DryRun {
            rules: rules::load(path)?,
            requirement: args.require,
        }),
        None => None,
    };
    let mut format = format(args);
    let scan = scan(&args.options, ids, dry_run, goal, &mut *format)?;
    if interrupt::has_come() {
        return Ok(Exit::Interrupted);
    }
    scan.tally.require_a_probe()?;
    Ok(scan.exit(scan.tally.meets(goal)))
}

/// Probes the targets, and hands each node to `format`. Ctrl-C ends it early, with no error.
pub fn scan(
    options: &Options,
    ids: Vec<Id>,
    dry_run: Option<DryRun>,
    goal: Goal,
    format: &mut dyn Format,
) -> Result<Scan, Fatal> {
    let layers = Layers::new(options.ca.as_deref(), options.psk.as_deref())?;
    let credentials = Credentials::load(options.identity.as_deref(), options.key.as_deref())?;
    let prologue = options.prologue.as_deref().unwrap_or_default();
    let Targets {
        targets, faults, ..
    } = read_targets(options)?;

    interrupt::catch()?;
    let runtime = Runtime::new().map_err(Fatal::local)?;
    let scanner = Scanner {
        dialer: Dialer::new(ids, layers, credentials, prologue)?,
        dns: runtime.block_on(async { Dns::new(options.resolver) }),
        pace: Pace::new(options.concurrency.get()),
        clock: Clock::new(options.timeout),
    };
    let mut report = Report::new(format, targets.len());
    let printed = runtime.block_on(scan_all(scanner, targets, dry_run, &mut report));
    // Dropping the runtime would wait for any name lookup that has outlived the timeout.
    runtime.shutdown_background();
    printed.map_err(Fatal::output)?;
    Ok(Scan {
        tally: report.end(goal).map_err(Fatal::output)?,
        has_bad_entry: !faults.is_empty(),
    })
}

fn goal(args: &Args, ids: &[Id]) -> Result<Goal, Fatal> {
    let has_rules = args.known_peers.is_some();
    let tries_hybrid = ids.iter().copied().any(Id::is_hybrid);
    if !tries_hybrid && has_rules {
        return Err(Fatal::bad_input(
            "--known-peers needs a hybrid attempt: add `hybrid` to --protocol, or leave that \
             option out",
        ));
    }
    Ok(if has_rules {
        Goal::ItsRule
    } else if tries_hybrid {
        Goal::Hybrid
    } else {
        Goal::AnyHandshake
    })
}

fn format(args: &Args) -> Box<dyn Format> {
    if args.json {
        Box::new(Json::default())
    } else {
        Box::new(Table)
    }
}

fn read_targets(options: &Options) -> Result<Targets, Fatal> {
    let mut read = Targets::default();
    for argument in &options.targets {
        read.add_argument(argument)?;
    }
    for path in &options.files {
        read.add_file(path)?;
    }
    for fault in &read.faults {
        print_error(fault);
    }
    if read.targets.is_empty() {
        return Err(Fatal::bad_input("there is no address to probe"));
    }
    Ok(read)
}

async fn scan_all(
    scanner: Scanner,
    targets: Vec<Target>,
    dry_run: Option<DryRun>,
    report: &mut Report<'_>,
) -> io::Result<()> {
    let in_flight = scanner.pace.concurrency * TARGETS_PER_SLOT;
    let scanner = Arc::new(scanner);
    let (sender, mut nodes) = mpsc::unbounded_channel();
    let start = |(index, target): (usize, Target)| {
        let scanner = scanner.clone();
        let sender = sender.clone();
        let dry_run = dry_run.clone();
        tokio::spawn(async move {
            let on_node = |mut node: Node| {
                for named_peers in &target.named_peers {
                    node.require_one_of(named_peers);
                }
                if let Some(dry_run) = &dry_run {
                    node.judge(dry_run);
                }
                // After Ctrl-C the receiver is gone.
                let _ = sender.send((index, node));
            };
            scanner.scan(&target.address, &on_node).await;
            index
        })
    };
    let targets = stream::iter(targets).enumerate();
    let mut finished = targets.map(start).buffer_unordered(in_flight);
    let mut interrupted = pin!(interrupt::wait());
    let mut ticks = tokio::time::interval(TICK);
    loop {
        tokio::select! {
            // Nodes are taken first, so that Ctrl-C loses none that has been found.
            biased;
            Some((index, node)) = nodes.recv() => report.add(index, node),
            () = &mut interrupted => return Ok(()),
            _ = ticks.tick() => report.tick()?,
            next = finished.next() => match next {
                Some(Ok(finished_index)) => {
                    while let Ok((index, node)) = nodes.try_recv() {
                        report.add(index, node);
                    }
                    report.finish_target(finished_index)?;
                }
                Some(Err(failure)) => panic::resume_unwind(failure.into_panic()),
                None => return Ok(()),
            },
        }
    }
}
