//! A log that panics or stalls delays no change of the rules. A process of its own, since the
//! threads of `watch` need the global subscriber.

#[path = "common/rule_text.rs"]
mod rule_text;

use std::{
    fs, io,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread::sleep,
    time::Duration,
};

use libp2p_noise_hfs::{KnownPeers, Rule};

use self::rule_text::{peer, spell};

static LINES: AtomicUsize = AtomicUsize::new(0);
static STALL: Mutex<()> = Mutex::new(());

/// The first line of a change panics, and the second one stalls.
fn open_log() -> io::Sink {
    match LINES.fetch_add(1, SeqCst) {
        1 => panic!("the disk is full"),
        2 => drop(STALL.lock()),
        _ => {}
    }
    io::sink()
}

fn wait_until(is_done: impl Fn() -> bool) {
    let mut pauses = (0..6000).map(|_| sleep(Duration::from_millis(10)));
    assert!(pauses.any(|()| is_done()));
}

#[test]
fn changes_land_while_the_log_is_broken() {
    tracing_subscriber::fmt().with_writer(open_log).init();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "* any").unwrap();
    let rules = KnownPeers::watch([&file]).unwrap();
    let stall = STALL.lock();

    for (lines, letter) in [(2, 'A'), (3, 'B'), (3, 'C')] {
        fs::write(&file, spell(&format!("{letter} deny ; * any"))).unwrap();
        wait_until(|| rules.rule(&peer(letter)) == Rule::Deny && LINES.load(SeqCst) >= lines);
    }
    wait_until(|| rules.rule(&peer('B')) == Rule::Any);
    assert_eq!(LINES.load(SeqCst), 3);
    drop(stall);
    wait_until(|| LINES.load(SeqCst) > 3);
}
