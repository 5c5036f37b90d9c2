//! What the log says of rules. A process of its own, because `tracing` caches what is enabled.

#[path = "common/rule_text.rs"]
mod rule_text;

use std::{fs, sync::Mutex, thread::sleep, time::Duration};

use futures::{executor::block_on, future::join};
use libp2p::{
    PeerId,
    core::upgrade::{InboundConnectionUpgrade, OutboundConnectionUpgrade},
    identity::Keypair,
};
use libp2p_noise_hfs::{Config, Enforcement, KnownPeers, MlDsaKey, Protocol, Rule};
use tempfile::NamedTempFile;
use tokio_util::compat::TokioAsyncReadCompatExt;

use self::rule_text::{peer, spell};

struct Log {
    file: NamedTempFile,
    bytes_read: usize,
}

impl Log {
    /// The lines since the last call.
    fn lines(&mut self) -> Vec<String> {
        let text = fs::read_to_string(&self.file).unwrap();
        let new = &text[self.bytes_read..];
        self.bytes_read = text.len();
        new.lines().map(String::from).collect()
    }

    #[track_caller]
    fn assert_silent(&mut self) {
        assert_eq!(self.lines(), [""; 0]);
    }

    #[track_caller]
    fn assert_one_line(&mut self, parts: &[&str]) {
        self.assert_lines(&[parts]);
    }

    /// Waits for the lines, which another thread may write.
    #[track_caller]
    fn assert_lines(&mut self, expected: &[&[&str]]) {
        let mut lines = self.lines();
        for _ in 0..6000 {
            if lines.len() >= expected.len() {
                break;
            }
            sleep(Duration::from_millis(10));
            lines.extend(self.lines());
        }
        let fits = |(line, parts): (&String, &&[&str])| parts.iter().all(|it| line.contains(it));
        let is_right = lines.len() == expected.len() && lines.iter().zip(expected).all(fits);
        assert!(is_right, "{expected:?} in {lines:#?}");
    }
}

fn new_config() -> Config {
    Config::new(&Keypair::generate_ed25519()).unwrap()
}

/// A hybrid handshake from `visitor` to `node`. The connection lives as long as the result.
fn visit(node: &Config, visitor: &Keypair) -> impl Sized + use<> {
    let (a, b) = tokio::io::duplex(1 << 16);
    let id = Protocol::Hybrid.id();
    let visitor = Config::new(visitor).unwrap();
    block_on(join(
        visitor.upgrade_outbound(a.compat(), id),
        node.clone().upgrade_inbound(b.compat(), id),
    ))
}

fn new_peer() -> (Keypair, PeerId) {
    let identity = Keypair::generate_ed25519();
    let id = identity.public().to_peer_id();
    (identity, id)
}

/// One test, since the thread of `watch` needs the global subscriber.
#[test]
fn the_log_of_rules() {
    let file = NamedTempFile::new().unwrap();
    tracing_subscriber::fmt()
        .with_ansi(false)
        .with_writer(Mutex::new(file.reopen().unwrap()))
        .init();
    let log = &mut Log {
        file,
        bytes_read: 0,
    };
    a_wrong_pin_for_this_node_is_one_warning(log);
    strangers_do_not_hide_a_revoked_peer(log);
    of_eight_unknown_peers_the_first_three_are_named(log);
    what_would_be_refused_is_a_warning(log);
    each_load_shows_its_rules_and_a_failed_one_warns_once(log);
    a_file_that_is_gone_or_replaced_by_a_folder_says_so(log);
    #[cfg(target_os = "linux")]
    a_file_that_is_mounted_alone_and_replaced_gets_the_remedy(log);
    each_newly_denied_peer_is_named_up_to_a_limit(log);
    a_denial_counts_the_connections_that_it_closed(log);
    a_list_shows_its_serial_and_what_needs_a_look(log);
}

fn a_wrong_pin_for_this_node_is_one_warning(log: &mut Log) {
    let (identity, id) = new_peer();
    let key = MlDsaKey::generate().unwrap();
    let own = key.fingerprint();
    let other = MlDsaKey::generate().unwrap().fingerprint();
    let rules: KnownPeers = format!("{id} {own}").parse().unwrap();
    let keyless = Config::new(&identity)
        .unwrap()
        .with_known_peers(rules.clone())
        .assume_noise_only();

    let node = keyless.clone().with_ml_dsa_key(key);
    visit(&node, &new_peer().0);
    rules.replace(rules.clone());
    log.assert_silent();

    let warning = ["WARN", "a key that it does not have", &own.to_string()];
    rules.insert(id, Rule::MlDsa(vec![other]));
    log.assert_one_line(&warning);
    rules.insert(PeerId::random(), Rule::Deny);
    log.assert_silent();
    rules.replace(rules.clone());
    log.assert_silent();

    drop(node);
    visit(&keyless, &new_peer().0);
    visit(&keyless, &new_peer().0);
    log.assert_one_line(&["WARN", "a key that it does not have", "own_key=none"]);
}

fn strangers_do_not_hide_a_revoked_peer(log: &mut Log) {
    let (persistent, persistent_id) = new_peer();
    let (revoked, revoked_id) = new_peer();
    let rules = format!("{persistent_id} deny\n{revoked_id} deny\n* deny");
    let node = new_config()
        .with_known_peers(rules.parse().unwrap())
        .assume_noise_only();
    for _ in 0..5 {
        visit(&node, &new_peer().0);
        visit(&node, &persistent);
    }
    let mut lines = log.lines();
    assert!(lines.remove(0).contains("deny this node"));
    assert_eq!(lines.len(), 3 + 3);
    assert!(lines[0].contains("the default rule is `* deny`"));
    assert!(lines[1].contains("remove its `deny`"));
    visit(&node, &revoked);
    log.assert_one_line(&["WARN", "peer refused", &revoked_id.to_string()]);
}

fn of_eight_unknown_peers_the_first_three_are_named(log: &mut Log) {
    let (identity, id) = new_peer();
    let node = Config::new(&identity)
        .unwrap()
        .with_known_peers(format!("{id} any\n* deny").parse().unwrap())
        .assume_noise_only();
    for number in 1..=8 {
        let (visitor, id) = new_peer();
        visit(&node, &visitor);
        match number {
            1..=3 => log.assert_one_line(&["WARN", "peer refused", &id.to_string()]),
            _ => log.assert_silent(),
        }
    }
}

fn what_would_be_refused_is_a_warning(log: &mut Log) {
    let (peer, id) = new_peer();
    let pin = MlDsaKey::generate().unwrap().fingerprint();
    let node = new_config()
        .with_known_peers(format!("{id} {pin}").parse().unwrap())
        .assume_noise_only()
        .with_enforcement(Enforcement::Report);
    visit(&node, &peer);
    log.assert_lines(&[
        &["WARN", "rules are only reported", "enforcement=report"],
        &["WARN", "peer would be refused", "no ML-DSA key", "remedy"],
        &["INFO", "peer connected", "protocol=hybrid pinned=false"],
    ]);
    visit(&node.with_enforcement(Enforcement::Report), &new_peer().0);
    log.assert_silent();
}

fn each_load_shows_its_rules_and_a_failed_one_warns_once(log: &mut Log) {
    let file = NamedTempFile::new().unwrap();
    let line = format!("{} hybrid\n", PeerId::random());
    fs::write(&file, format!("{line}* any\n")).unwrap();
    let digest = format!("digest={}", KnownPeers::load(&file).unwrap().digest());
    let loaded = ["INFO", &digest, "pinned=0 hybrid=1 any=0 denied=0"];
    log.assert_one_line(&loaded);
    let rules = KnownPeers::watch([&file]).unwrap();
    log.assert_one_line(&loaded);

    fs::write(&file, "").unwrap();
    log.assert_one_line(&[
        "WARN",
        "old rules stay",
        "lost 2 of its 2 rules",
        "Restore it",
    ]);
    fs::write(&file, spell("A dney ; B deny")).unwrap();
    let file_name = file.path().to_str().unwrap();
    log.assert_lines(&[
        &["INFO", "peer denied", &peer('B').to_string()],
        &["WARN", file_name, "line 1: \"dney\" is not a rule: `any`"],
    ]);
    fs::write(&file, line.clone() + &spell("B deny")).unwrap();
    let remedy = "Restore it, and keep any new `deny` lines";
    log.assert_one_line(&["WARN", "no `*` line", "lost 1 of its 2 rules", remedy]);
    fs::write(&file, line + "* deny").unwrap();
    log.assert_one_line(&["INFO", "everyone_else=deny"]);
    assert_eq!(rules.len(), 2);
}

fn a_file_that_is_gone_or_replaced_by_a_folder_says_so(log: &mut Log) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rules");
    fs::write(&path, "* deny").unwrap();
    let _rules = KnownPeers::watch([&path]).unwrap();
    log.assert_one_line(&["INFO", "known peers loaded"]);
    fs::remove_file(&path).unwrap();
    log.assert_one_line(&["WARN", "restore it"]);
    fs::create_dir(&path).unwrap();
    log.assert_one_line(&["WARN", "not a regular file"]);
}

/// Like a bind mount, a link in `/proc/self/fd` keeps leading to a file that has been deleted.
#[cfg(target_os = "linux")]
fn a_file_that_is_mounted_alone_and_replaced_gets_the_remedy(log: &mut Log) {
    use std::os::fd::AsRawFd;

    let (mounted, host_path) = NamedTempFile::new().unwrap().into_parts();
    fs::write(&host_path, "* deny").unwrap();
    let _rules = KnownPeers::watch([format!("/proc/self/fd/{}", mounted.as_raw_fd())]).unwrap();
    log.assert_one_line(&["INFO", "known peers loaded"]);
    host_path.close().unwrap();
    log.assert_one_line(&["WARN", "not reloaded in full", "Mount its folder"]);
}

fn a_denial_counts_the_connections_that_it_closed(log: &mut Log) {
    let (peer, id) = new_peer();
    let rules = KnownPeers::new();
    let node = new_config()
        .with_known_peers(rules.clone())
        .assume_noise_only();
    let _connections = [visit(&node, &peer), visit(&node, &peer)];
    rules.replace(format!("{id} deny").parse().unwrap());
    let last_line = log.lines().pop().unwrap();
    assert!(last_line.ends_with("closed=2"), "{last_line}");
}

fn each_newly_denied_peer_is_named_up_to_a_limit(log: &mut Log) {
    let rules: KnownPeers = spell("A hybrid ; B deny").parse().unwrap();
    let denied = spell("A deny ; B deny");
    rules.replace(denied.parse().unwrap());
    log.assert_one_line(&[&peer('A').to_string(), "former_rule=hybrid closed=0"]);

    let many = (0..103).map(|_| format!("{} deny\n", PeerId::random()));
    rules.replace((denied + &many.collect::<String>()).parse().unwrap());
    let lines = log.lines();
    assert_eq!(lines.len(), 101);
    assert!(lines[0].contains("former_rule=none") && lines[100].ends_with("count=3"));
}

fn a_list_shows_its_serial_and_what_needs_a_look(log: &mut Log) {
    let [list, other] = [(); 2].map(|()| NamedTempFile::new().unwrap());
    fs::write(&list, spell("list ; A 1").replace("9999-", "2020-")).unwrap();
    fs::write(&other, spell("A 2 ; # until May B any ; * any")).unwrap();
    let loaded = &["INFO", "serial=7 expires=2020-12-31T23:59:59Z list_digest="];
    let expired = &["WARN", "the list expired at 2020-12-31"];
    KnownPeers::load(&list).unwrap();
    log.assert_lines(&[loaded, expired]);
    KnownPeers::watch([&list, &other]).unwrap();
    log.assert_lines(&[
        loaded,
        &["WARN", "no key in common", &peer('A').to_string()],
        expired,
        &["WARN", "line 2: ", "is inside a comment"],
    ]);
}
