//! `KnownPeers::watch`. Most of these poll by hand, and so need no clock.

use std::{
    fs::{self, File},
    sync::Arc,
    thread::sleep,
    time::{Duration, Instant, SystemTime},
};

use libp2p_identity::PeerId;
use prometheus_client::{encoding::text::encode, registry::Registry};

use super::support::{
    peers::new_config,
    rule_text::{peer, spell},
    watched::{POLLS, Watched},
};
use crate::{Enforcement, KnownPeers, Metrics, Rule};

fn scrape(registry: &Registry) -> String {
    let mut page = String::new();
    encode(&mut page, registry).unwrap();
    page
}

impl Watched {
    fn set_time(&self, name: &str, seconds: u64) {
        let file = File::options().write(true).open(self.path(name)).unwrap();
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        file.set_modified(time).unwrap();
    }
}

#[test]
fn a_change_is_seen_however_it_is_made_even_at_the_same_size_and_time() {
    let mut watched = Watched::new(&["* any   "]);
    watched.set_time("0", 1);
    assert_eq!(watched.poll(POLLS), "* any\n");

    watched.write("0", "* hybrid");
    watched.set_time("0", 1);
    assert_eq!(watched.poll(POLLS - 1), "* any\n");
    assert_eq!(watched.poll(1), "* hybrid\n");

    watched.write("new", "* deny  ");
    watched.set_time("new", 1);
    fs::rename(watched.path("new"), watched.path("0")).unwrap();
    assert_eq!(watched.poll(POLLS), "* deny\n");
    assert_eq!(watched.staleness(), (0, 0));
}

#[test]
fn a_change_at_the_end_of_a_large_file_is_loaded() {
    // Larger than the buffer through which the watcher compares the file.
    let comments = "# a note\n".repeat(20_000);
    let mut watched = Watched::new(&[&format!("{comments}* any ")]);

    watched.write("0", &format!("{comments}* deny"));
    assert_eq!(watched.poll(POLLS), "* deny\n");
    assert_eq!(watched.staleness(), (0, 0));
}

#[test]
#[cfg(unix)]
fn the_swap_of_a_linked_folder_is_seen_as_kubernetes_does_it() {
    let mut watched = Watched::new(&["* hybrid"]);
    let link = |watched: &Watched, target: &str, name: &str| {
        std::os::unix::fs::symlink(target, watched.path("temporary")).unwrap();
        fs::rename(watched.path("temporary"), watched.path(name)).unwrap();
    };
    link(&watched, "..data/rules", "0");
    for (version, text) in [("v1", "* any \n"), ("v2", "* deny\n")] {
        fs::create_dir(watched.path(version)).unwrap();
        watched.write(&format!("{version}/rules"), text);
        watched.set_time(&format!("{version}/rules"), 1);
        link(&watched, version, "..data");
        assert_eq!(watched.poll(POLLS).trim(), text.trim());
    }
}

#[test]
fn a_file_that_does_not_load_leaves_its_rules_and_is_tried_again() {
    type Break = fn(&Watched);
    let breaks: [Break; 5] = [
        |watched| fs::remove_file(watched.path("0")).unwrap(),
        |watched| watched.write("0", "<html>404</html>"),
        |watched| watched.write("0", ""),
        |watched| watched.write("0", "# all gone\n"),
        |watched| {
            fs::remove_file(watched.path("0")).unwrap();
            fs::create_dir(watched.path("0")).unwrap();
        },
    ];
    for break_it in breaks {
        let mut watched = Watched::new(&["* deny"]);
        break_it(&watched);
        assert_eq!(watched.poll(5 * POLLS), "* deny\n");
        assert_eq!(watched.staleness(), (1, 1));

        fs::remove_dir(watched.path("0")).ok();
        watched.write("0", "* any");
        assert_eq!(watched.poll(POLLS), "* any\n");
        assert_eq!(watched.staleness(), (0, 1));
    }
}

#[test]
fn a_file_that_returns_with_the_same_bytes_is_no_longer_stale() {
    let mut watched = Watched::new(&["* deny"]);
    fs::remove_file(watched.path("0")).unwrap();
    watched.poll(POLLS);
    assert_eq!(watched.staleness(), (1, 1));

    // Another cause is reported again.
    fs::create_dir(watched.path("0")).unwrap();
    watched.poll(POLLS);
    assert_eq!(watched.staleness(), (1, 2));

    fs::remove_dir(watched.path("0")).unwrap();
    watched.write("0", "* deny");
    watched.poll(POLLS);
    assert_eq!(watched.staleness(), (0, 2));
}

#[test]
fn bytes_that_stay_the_same_load_whatever_their_time() {
    let mut watched = Watched::new(&["* deny"]);
    for second in 0..POLLS {
        watched.rename_into_place("0", "* any\n");
        watched.set_time("0", second as u64);
        watched.poll(1);
    }
    assert_eq!(watched.poll(0), "* any\n");
    assert_eq!(watched.staleness(), (0, 0));
}

#[test]
fn a_file_that_keeps_changing_gives_each_deny_and_is_stale() {
    let mut text = spell("A any ; * any");
    let mut watched = Watched::new(&["* hybrid"]);
    for number in 1..20 {
        let revoked = PeerId::random();
        text += &format!("{revoked} deny\n");
        watched.write("0", &text);
        watched.poll(1);
        assert_eq!(watched.peers.rule(&revoked), Rule::Deny);
        assert_eq!(watched.peers.rule(&peer('A')), Rule::Hybrid);
        assert_eq!(watched.staleness().0, usize::from(number >= 8));
    }
    watched.poll(POLLS);
    assert_eq!(watched.peers.rule(&peer('A')), Rule::Any);
    assert_eq!(watched.staleness(), (0, 1));
}

#[test]
fn a_broken_file_that_denies_nobody_new_is_no_change_of_the_rules() {
    let mut watched = Watched::new(&[&spell("A deny ; * any")]);
    let before = watched.peers.snapshot();
    watched.write("0", &spell("A deny ; B dney ; * any"));
    watched.poll(POLLS);
    assert_eq!(watched.staleness(), (1, 1));
    assert!(Arc::ptr_eq(&before, &watched.peers.snapshot()));
}

#[test]
fn an_overwritten_file_is_stale_and_stops_a_restart_until_it_is_restored() {
    let members = spell("A hybrid ; * deny");
    let mut watched = Watched::new(&[&members]);
    watched.write("0", &spell("B deny"));
    assert_eq!(watched.poll(5 * POLLS), spell("A hybrid ; B deny ; * deny"));
    assert_eq!(watched.staleness(), (1, 1));
    let error = watched.restart().unwrap_err().to_string();
    assert!(error.contains("it has 1 rule and no `*` line"), "{error}");

    watched.write("0", &members);
    assert_eq!(watched.poll(POLLS), members);
    assert_eq!(watched.staleness(), (0, 1));
    watched.restart().unwrap();
}

#[test]
fn an_older_list_is_stale_and_brings_no_revoked_member_back() {
    let mut watched = Watched::new(&[&spell("list6 ; A 1 ; * deny ; end")]);
    let current = spell("list7 ; A deny ; * deny ; end");
    watched.write("0", &current);
    watched.poll(POLLS);
    watched.write("0", &spell("list6 ; A 1 ; * deny ; end"));
    assert_eq!(watched.poll(5 * POLLS), spell("A deny ; * deny"));
    assert_eq!(watched.staleness(), (1, 1));

    watched.write("0", &current);
    watched.poll(POLLS);
    assert_eq!(watched.staleness(), (0, 1));
}

/// Like a bind mount, a link in `/proc/self/fd` keeps leading to a file that has been replaced.
#[test]
#[cfg(target_os = "linux")]
fn a_file_that_is_mounted_alone_and_replaced_on_the_host_is_stale_and_still_read() {
    use std::os::{fd::AsRawFd, unix::fs::symlink};

    let mut watched = Watched::new(&["* any"]);
    watched.write("host", "* any");
    let mounted = File::open(watched.path("host")).unwrap();
    fs::remove_file(watched.path("0")).unwrap();
    symlink(
        format!("/proc/self/fd/{}", mounted.as_raw_fd()),
        watched.path("0"),
    )
    .unwrap();
    watched.poll(5 * POLLS);
    assert_eq!(watched.staleness(), (0, 0));

    watched.rename_into_place("host", "* deny");
    // A single poll can also see this in the middle of an ordinary rename.
    watched.poll(1);
    assert_eq!(watched.staleness(), (0, 0));
    watched.poll(POLLS);
    assert_eq!(watched.staleness(), (1, 1));
    watched.write("0", &spell("A deny ; * any"));
    assert_eq!(watched.poll(POLLS), spell("A deny ; * any"));
    assert_eq!(watched.staleness(), (1, 1));
}

#[test]
fn what_a_program_sets_is_a_source_of_its_own() {
    let mut watched = Watched::new(&[&spell("A any ; B deny ; * hybrid")]);
    let peers = watched.peers.clone();
    peers.insert(peer('A'), Rule::Deny);
    assert_eq!(peers.insert(peer('B'), Rule::Any), None);
    peers.set_default(Rule::Any).unwrap();
    watched.write("0", &spell("A any ; B deny ; * hybrid ; # a note"));
    assert_eq!(watched.poll(POLLS), spell("A deny ; B deny ; * hybrid"));

    assert_eq!(peers.remove(&peer('B')), Some(Rule::Any));
    peers.replace(KnownPeers::new());
    assert_eq!(peers.to_string(), spell("A any ; B deny ; * hybrid"));
}

#[test]
fn a_file_that_is_not_read_for_5_seconds_is_stale_with_one_warning() {
    let before = Instant::now();
    let mut watched = Watched::new(&["* deny"]);
    let peers = watched.peers.clone();
    let soon = before + Duration::from_millis(4900);
    assert!(peers.find_overdue_files(soon).is_empty());
    assert_eq!(peers.staleness(soon), (0, 0));

    // After a fork, no thread is left that could have noticed it.
    let late = Instant::now() + Duration::from_secs(5);
    assert_eq!(peers.staleness(late), (1, 0));
    assert_eq!(peers.find_overdue_files(late).len(), 1);
    assert_eq!(peers.find_overdue_files(late).len(), 0);
    watched.poll(1);
    assert_eq!(watched.staleness(), (0, 1));
}

#[test]
fn the_metrics_show_the_list_in_force_and_a_stale_file() {
    let mut watched = Watched::new(&[&spell("list ; A hybrid ; * deny"), "* any"]);
    let mut registry = Registry::default();
    let _config = new_config()
        .with_known_peers(watched.peers.clone())
        .with_metrics(Metrics::new(&mut registry));
    watched.write("1", "");
    watched.poll(POLLS);
    let page = scrape(&registry);
    for line in [
        "_list_serial 7\n",
        "_list_expiry_timestamp_seconds 253402300799\n",
        "_stale_files 1\n",
        "_reload_failures_total 1\n",
        "_rules_info gauge\n",
    ] {
        assert!(page.contains(line), "{line} in {page}");
    }
}

#[test]
fn the_metrics_tell_a_local_ban_from_another_list() {
    let list = "list ; A hybrid ; B hybrid ; * deny ; end";
    let mut watched = Watched::new(&[&spell(list)]);
    let mut registry = Registry::default();
    let _config = new_config()
        .with_known_peers(watched.peers.clone())
        .with_metrics(Metrics::new(&mut registry));
    let signed = watched.peers.digest();
    watched.write("0", &spell(&format!("{list} ; A deny")));
    let in_force = watched.poll(1).parse::<KnownPeers>().unwrap().digest();
    assert_ne!(in_force, signed);
    let page = scrape(&registry);
    for line in [
        format!("_list_info{{digest=\"{signed}\"}} 1\n"),
        format!("_rules_info{{digest=\"{in_force}\"}} 1\n"),
        "_known_peers{rule=\"hybrid\"} 1\n".into(),
        "_known_peers{rule=\"denied\"} 1\n".into(),
    ] {
        assert!(page.contains(&line), "{line} in {page}");
    }
}

#[test]
fn the_metrics_show_the_enforcement_in_whichever_order_it_is_set() {
    let mut registry = Registry::default();
    let config = new_config().with_metrics(Metrics::new(&mut registry));
    assert!(!scrape(&registry).contains("enforcement_info"));
    let config = config.with_known_peers(KnownPeers::new());
    assert!(scrape(&registry).contains("_enforcement_info{mode=\"always\"} 1\n"));
    let _config = config.with_enforcement(Enforcement::Report);
    let page = scrape(&registry);
    assert!(page.contains("_enforcement_info{mode=\"report\"} 1\n"));
    assert!(!page.contains("mode=\"always\""));
}

#[test]
fn the_digest_of_a_file_with_a_local_ban_keeps_no_second_copy_of_the_rules() {
    let members = (0..1000).map(|_| format!("{} hybrid ; ", PeerId::random()));
    let list = format!(
        "list ; {}* deny ; end ; A deny",
        members.collect::<String>()
    );
    let mut watched = Watched::new(&[&spell(&list), "* any"]);
    watched.peers.insert(peer('B'), Rule::Deny);
    let heap = allocation_counter::measure(|| {
        watched.peers.digest();
        watched.poll(1);
        assert_eq!(watched.peers.len(), 1003);
    });
    assert!(heap.bytes_current < 1000, "{heap:?}");
}

#[test]
fn following_a_file_that_does_not_change_takes_no_copy_of_it() {
    let text = format!("* deny\n{}", "# a note\n".repeat(100_000));
    let mut watched = Watched::new(&[&text]);
    let heap = allocation_counter::measure(|| drop(watched.poll(POLLS)));
    assert!(heap.bytes_max < text.len() as u64 / 10, "{heap:?}");
}

#[test]
fn at_the_start_a_missing_broken_or_empty_file_is_an_error_that_names_it() {
    let watched = Watched::new(&["* any"]);
    watched.write("broken", "* nonsense");
    watched.write("empty", "# all gone\n");
    watched.write("edited", &(spell("list ; * deny") + &spell("A any")));
    for name in ["broken", "missing", "empty", "edited"] {
        let error = KnownPeers::watch([watched.path("0"), watched.path(name)]).unwrap_err();
        let path = watched.path(name);
        assert!(error.to_string().starts_with(path.to_str().unwrap()));
    }
    let error = KnownPeers::watch([""; 0]).unwrap_err();
    assert_eq!(error.to_string(), "there is no file to watch");
}

#[test]
fn the_thread_follows_a_file_and_does_not_keep_the_rules_alive() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "* any").unwrap();
    let peers = KnownPeers::watch([&file]).unwrap();
    let wait_until = |is_done: &dyn Fn() -> bool| {
        let found = (0..6000).find(|_| {
            sleep(Duration::from_millis(10));
            is_done()
        });
        assert!(found.is_some());
    };
    fs::write(&file, "* deny").unwrap();
    wait_until(&|| peers.rule(&PeerId::random()) == Rule::Deny);

    let weak_peers = peers.weak();
    drop(peers);
    wait_until(&|| weak_peers.upgrade().is_none());
}
