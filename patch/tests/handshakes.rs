//! Runs the program `peer` against itself, built with the patch and with the real libp2p-noise.

use std::{
    env,
    os::{fd::OwnedFd, unix::net::UnixStream},
    process::{Child, Command, Stdio},
    time::Duration,
};

use libp2p_noise_hfs::MlDsaKey;

const HYBRID: &str = "result: connected over /noise-mlkem768-hfs/0.2.0\n";
const CLASSICAL: &str = "result: connected over /noise\n";
const WEBRTC: &str = "result: connected over WebRTC\n";
const REFUSED: &str = "result: Noise\n";
const WARNING: &str = "run /noise although the policy is require-hybrid";

/// The first entry does not call `configure`.
const POLICIES: [&str; 5] = [
    "",
    "policy=require-hybrid",
    "policy=prefer-hybrid",
    "policy=accept-hybrid",
    "policy=classical-only",
];

/// `words` is `stock` or `patched`, then the arguments after the role.
fn start(version: &str, role: &str, words: &str, socket: UnixStream) -> Child {
    let mut words = words.split_whitespace();
    let program = match words.next() {
        Some("stock") => env::var("STOCK_PEER").expect("run these tests with .ci/steps/patch"),
        _ => env!("CARGO_BIN_EXE_peer").to_owned(),
    };
    let patience = Duration::from_secs(60);
    socket.set_read_timeout(Some(patience)).unwrap();
    Command::new(program)
        .args([version, role])
        .args(words)
        .stdin(OwnedFd::from(socket))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

/// What one end printed on each version of libp2p.
#[derive(Debug)]
struct Printed(Vec<String>);

impl Printed {
    #[track_caller]
    fn has(&self, text: &str) -> &Self {
        let found = self.0.iter().all(|printed| printed.contains(text));
        assert!(found, "no {text:?} in {self:#?}");
        self
    }

    #[track_caller]
    fn lacks(&self, text: &str) {
        let found = self.0.iter().any(|printed| printed.contains(text));
        assert!(!found, "{text:?} in {self:#?}");
    }
}

fn meet(dialer: &str, listener: &str) -> [Printed; 2] {
    println!("`{dialer}` dials `{listener}`");
    let mut ends = [Vec::new(), Vec::new()];
    for version in ["0.56", "0.57"] {
        let (left, right) = UnixStream::pair().unwrap();
        let children = [
            start(version, "dialer", dialer, left),
            start(version, "listener", listener, right),
        ];
        for (end, child) in ends.iter_mut().zip(children) {
            let output = child.wait_with_output().unwrap();
            assert!(output.status.success(), "{output:?}");
            end.push(String::from_utf8(output.stdout).unwrap());
        }
    }
    ends.map(Printed)
}

/// Runs the pair twice, so that each is the dialer once.
#[track_caller]
fn connect(one: &str, other: &str, result: &str) {
    for end in meet(one, other).iter().chain(&meet(other, one)) {
        end.has(result).lacks("downgrade");
    }
}

/// What `one` printed as the dialer, and as the listener.
fn in_both_roles(one: &str, other: &str) -> [Printed; 2] {
    let ([dialer, _], [_, listener]) = (meet(one, other), meet(other, one));
    [dialer, listener]
}

#[test]
fn patched_nodes_run_hybrid_and_still_reach_stock_ones() {
    connect("patched negotiate", "patched negotiate", HYBRID);
    connect("patched negotiate", "stock negotiate", CLASSICAL);
    let [patched, stock] = ["patched", "stock"].map(|it| format!("{it} negotiate prologue=a"));
    connect(&patched, &patched, HYBRID);
    connect(&patched, &stock, CLASSICAL);
}

#[test]
fn the_policy_and_the_metrics_reach_the_config() {
    let strict = "patched negotiate policy=require-hybrid";
    let [dialer, listener] = in_both_roles(strict, "stock negotiate");
    dialer
        .has("result: Io(Other)")
        .has("does not speak the hybrid protocol");
    listener.has("result: Io(");

    let [dialer, _] = meet(strict, "patched negotiate");
    dialer.has(HYBRID).has(r#"outcome="established"} 1"#);
    dialer.lacks("abandoned");
}

#[test]
fn the_rules_and_the_key_reach_the_config() {
    let path = "../../tests/data/key-v1.pem";
    let key = MlDsaKey::load(path).unwrap();
    let pinning = format!("patched negotiate rule={}", key.fingerprint());
    connect(&pinning, &format!("patched negotiate key={path}"), HYBRID);
    for end in in_both_roles(&pinning, "patched negotiate") {
        end.has(REFUSED).has("it showed no ML-DSA key");
    }
}

#[test]
fn webrtc_stays_on_noise_under_every_policy() {
    for policy in POLICIES {
        let patched = format!("patched webrtc {policy}");
        connect(&patched, "stock webrtc", WEBRTC);
        connect(&patched, "patched webrtc", WEBRTC);
    }
}

#[test]
fn webtransport_stays_on_noise_under_every_policy() {
    for policy in POLICIES {
        let patched = format!("patched first-id certhashes=ab {policy}");
        connect(&patched, "stock first-id certhashes=ab", CLASSICAL);
        connect(&patched, "patched first-id certhashes=ab", CLASSICAL);
    }
}

#[test]
fn the_order_of_prologue_and_certhashes_does_not_matter() {
    for (prologue, certhashes) in [
        ("prologue=own", "certhashes=a"),
        ("prologue=libp2p-webrtc-noise:x", "certhashes="),
        ("prologue=libp2p-webrtc-noise:x", "certhashes=a"),
    ] {
        let one = format!("patched first-id {prologue} {certhashes} policy=require-hybrid");
        let other = format!("patched first-id {certhashes} {prologue}");
        let stock = format!("stock first-id {prologue} {certhashes}");
        connect(&one, &stock, CLASSICAL);
        connect(&other, &stock, CLASSICAL);
        connect(&one, &other, CLASSICAL);
    }
}

#[test]
fn only_the_marks_in_force_keep_a_config_on_noise() {
    let unmarked = "patched negotiate certhashes=a certhashes= \
                    prologue=libp2p-webrtc-noise:x prologue=";
    connect(unmarked, "patched negotiate", HYBRID);
}

#[test]
fn require_hybrid_warns_of_webrtc_and_webtransport_and_a_rule_refuses_them() {
    for way in ["webrtc", "first-id certhashes=a"] {
        let run =
            |option| in_both_roles(&format!("patched {way} {option}"), &format!("stock {way}"));
        for end in run("policy=require-hybrid") {
            end.has(WARNING).has(r#"protocol="classical""#);
        }
        for end in run("rule=hybrid") {
            end.has(REFUSED).has("is classical").lacks(WARNING);
        }
    }
}

#[test]
fn only_the_users_own_policy_is_reported_as_classical_only() {
    let warning = "the policy is classical-only";
    for way in ["webrtc", "first-id certhashes=a"] {
        let stock = format!("stock {way}");
        for end in in_both_roles(&format!("patched {way} rule=hybrid"), &stock) {
            end.has(REFUSED).lacks(warning);
        }
        let classical_only = format!("patched {way} rule=hybrid policy=classical-only");
        for end in in_both_roles(&classical_only, &stock) {
            end.has(warning);
        }
    }
}

#[test]
fn webtransport_without_certhashes_needs_a_policy_that_puts_noise_first() {
    let [dialer, _] = meet("patched first-id", "stock first-id");
    dialer.has("does not speak the hybrid protocol");
    for policy in ["accept-hybrid", "classical-only"] {
        let patched = format!("patched first-id policy={policy}");
        connect(&patched, "stock first-id", CLASSICAL);
        connect(&patched, "patched first-id policy=accept-hybrid", CLASSICAL);
    }
}

#[test]
fn an_unknown_id_runs_noise_unless_the_policy_forbids_it() {
    let connected = "result: connected over \n";
    connect("patched empty-id", "stock empty-id", connected);
    connect("patched empty-id", "patched empty-id", connected);
    for end in in_both_roles("patched empty-id policy=require-hybrid", "stock empty-id") {
        end.has(REFUSED).has("does not offer");
    }
}

#[test]
fn a_fault_gives_the_variant_that_upstream_gives() {
    for build in ["stock", "patched"] {
        let [dialer, _] = meet(&format!("{build} negotiate prologue=a"), "stock negotiate");
        dialer.has("result: Io(InvalidData)");
        let [_, listener] = meet("stock negotiate prologue=a", &format!("{build} negotiate"));
        listener.has("result: Io(UnexpectedEof)");

        let expecting = format!("{build} first-id certhashes=ab");
        let [dialer, _] = meet(&expecting, "stock first-id certhashes=a");
        dialer.has("result: Certhashes(2, 1)");
    }
}
