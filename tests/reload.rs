//! The warning of `KnownPeers::replace`. A process of its own, because `tracing` caches what is
//! enabled globally.

#[path = "common/rule_text.rs"]
mod rule_text;

use std::{collections::HashSet, fs};

use libp2p_noise_hfs::KnownPeers;
use tempfile::NamedTempFile;

use self::rule_text::{peer, spell};

/// The warnings that replacing the rules `old` by `new` gives.
fn log_of_reload(old: &str, new: &str) -> String {
    let rules = |short: &str| spell(short).parse::<KnownPeers>().unwrap();
    let file = NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt()
        .with_ansi(false)
        .with_max_level(tracing::Level::WARN)
        .with_writer(file.reopen().unwrap());
    let peers = rules(old);
    tracing::subscriber::with_default(subscriber.finish(), || peers.replace(rules(new)));
    assert_eq!(peers.to_string(), rules(new).to_string());
    fs::read_to_string(&file).unwrap()
}

#[test]
fn a_reload_that_lets_more_in_warns_once_with_the_counts() {
    let cases = [
        ("A 1 ; B hybrid ; * deny", "", Some((3, 0))),
        ("A hybrid ; B 1", "A hybrid", Some((1, 0))),
        ("A 1 ; B deny ; * hybrid", "A hybrid ; * any", Some((1, 2))),
        ("A 1", "A 1 ; A 2", Some((0, 1))),
        ("* hybrid", "A any ; * hybrid", Some((0, 1))),
        ("* deny", "A 1 ; * deny", Some((0, 1))),
        ("A 1 ; A 2 ; B any", "A 2", None),
        ("A hybrid ; B 1 ; * deny", "A 1 ; * deny", None),
        ("A any", "A hybrid ; B deny ; * hybrid", None),
    ];
    for (old, new, counts) in cases {
        let log = log_of_reload(old, new);
        assert_eq!(
            log.lines().count(),
            usize::from(counts.is_some()),
            "{old} to {new}: {log}"
        );
        if let Some((lifted, loosened)) = counts {
            let fields = format!("lifted={lifted} loosened={loosened} remedy=");
            assert!(
                log.contains("WARN") && log.contains(&fields),
                "{old} to {new}: {log}"
            );
        }
    }
}

#[test]
fn the_warning_names_the_first_few_peers() {
    let names_in_log = |old: &str, new: &str| -> Vec<String> {
        let log = log_of_reload(old, new);
        let field = log.split(' ').find_map(|word| word.strip_prefix("peers="));
        field.expect(&log).split(',').map(String::from).collect()
    };
    assert_eq!(
        names_in_log("A deny ; B 1 ; * hybrid", "B 1 ; * any"),
        [peer('A').to_string(), "*".into()]
    );
    let members = "A 1 ; B 1 ; C 1 ; D 1 ; E 1 ; F 1 ; G 1 ; * deny";
    let names: HashSet<_> = names_in_log("* deny", members).into_iter().collect();
    assert_eq!(names.len(), 5);
    assert!(names.iter().all(|name| spell(members).contains(name)));
}
