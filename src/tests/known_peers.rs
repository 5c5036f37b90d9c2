//! The known-peers file.

use std::{
    collections::{HashMap, HashSet},
    fs,
};

use libp2p_identity::PeerId;
use tempfile::NamedTempFile;

use crate::{
    Fingerprint, KnownPeers, KnownPeersError, Rule, crypto::hash::sha256,
    internal::known_peers::Reading,
};

const SAMPLE: &str = include_str!("../../tests/data/known-peers-v1.txt");
const DENY_SAMPLE: &str = include_str!("../../tests/data/known-peers-v1-deny.txt");
const DENY_WINS_SAMPLE: &str = include_str!("../../tests/data/known-peers-v1-deny-wins.txt");
const V2_SAMPLE: &str = include_str!("../../tests/data/known-peers-v2.txt");
const CANONICAL_SAMPLE: &str = include_str!("../../tests/data/known-peers-v1-canonical.txt");
const ONE: &str = "12D3KooW9tHTtS3inCZiYykw4u5G4frbjVFqhkmJX12gSNCVeH3e";
const ONE_AS_CID: &str = "bafzaajaiaejcaaibaeaqcaibaeaqcaibaeaqcaibaeaqcaibaeaqcaibaeaqcaib";
const TWO: &str = "12D3KooW9xCm2jWjNVrwh51SWCQBMYdMyeU3NpT85QhLVkF6PcNM";
const THREE: &str = "QmNYQbY3PYYtNK1vAhM6hEXo3HExVCfqd9kY1psJY7Sh38";
const KEY: &str = "ml-dsa-65:d666806e11cee19a7c989f7445f90dd419cf4d2d51db8c0fdb4c0f0a542238c9";

fn load(bytes: impl AsRef<[u8]>) -> Result<KnownPeers, KnownPeersError> {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    KnownPeers::load(&file)
}

fn canonical(text: &str) -> String {
    text.parse::<KnownPeers>().unwrap().to_string()
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn the_sample_of_version_1_opens_whole() {
    let peers = load(SAMPLE).unwrap();
    let rule = |id: &str| peers.rule(&id.parse().unwrap());
    assert_eq!(rule(ONE), Rule::Hybrid);
    assert_eq!(
        rule(TWO),
        Rule::MlDsa(vec![KEY.parse().unwrap(), Fingerprint([0x11; 32])])
    );
    assert_eq!(rule(THREE), Rule::Any);
    assert_eq!(
        (peers.rule(&PeerId::random()), peers.len()),
        (Rule::Hybrid, 4)
    );
    let next_key = Fingerprint([0x11; 32]);
    let written = format!("{ONE} hybrid\n{TWO} {KEY}\n{TWO} {next_key}\n{THREE} any\n* hybrid\n");
    assert_eq!(
        [peers.to_string(), canonical(&written)],
        [written.as_str(); 2]
    );
}

#[test]
fn the_sample_with_deny_opens_whole() {
    let peers = load(DENY_SAMPLE).unwrap();
    let rules = [ONE, TWO, THREE].map(|id| peers.rule(&id.parse().unwrap()));
    assert_eq!(rules, [Rule::Hybrid, Rule::Deny, Rule::Any]);
    assert_eq!(peers.rule(&PeerId::random()), Rule::Deny);
    let written = format!("{ONE} hybrid\n{TWO} deny\n{THREE} any\n* deny\n");
    assert_eq!(peers.to_string(), written);
    assert_eq!(
        canonical(&DENY_SAMPLE.replace("deny", "DENY").repeat(2)),
        written
    );
}

#[test]
fn the_sample_of_version_2_loads() {
    let written = format!("{ONE} hybrid\n{TWO} {KEY}\n{THREE} deny\n* any\n");
    assert_eq!(load(V2_SAMPLE).unwrap().to_string(), written);
}

#[test]
fn deny_wins_wherever_it_stands_among_a_peers_lines() {
    let peers = DENY_WINS_SAMPLE.parse::<KnownPeers>().unwrap();
    let written = format!("{ONE} hybrid\n{TWO} deny\n{THREE} deny\n* any\n");
    assert_eq!(peers.to_string(), written);

    for position in 0..=3 {
        let mut rules = vec!["any", "hybrid", KEY];
        rules.insert(position, "deny");
        let lines: Vec<_> = rules.iter().map(|rule| format!("{ONE} {rule}\n")).collect();
        assert_eq!(canonical(&lines.concat()), format!("{ONE} deny\n* any\n"));
    }
}

#[test]
fn the_digest_is_that_of_the_canonical_sample_however_the_rules_are_written() {
    // From `sha256sum`.
    let expected = "fadab1acb3349a4c7275468083a781eb391e2f205539561e86206aec1f6e332c";
    assert_eq!(
        hex::encode(sha256(&[CANONICAL_SAMPLE.as_bytes()])),
        expected
    );

    let reversed: Vec<_> = SAMPLE.lines().rev().collect();
    for text in [
        SAMPLE,
        CANONICAL_SAMPLE,
        &reversed.join("\r\n"),
        &SAMPLE.repeat(2),
    ] {
        assert_eq!(load(text).unwrap().digest().to_string(), expected);
    }
    let peers = load(SAMPLE).unwrap();
    let keys = [Fingerprint([0x11; 32]), KEY.parse().unwrap()].repeat(2);
    peers.insert(TWO.parse().unwrap(), Rule::MlDsa(keys));
    assert_eq!(format!("{:?}", peers.digest()), expected);
}

#[test]
fn every_change_of_the_rules_changes_the_digest() {
    let peers = KnownPeers::new();
    let mut digests = HashSet::from([peers.digest()]);
    for rule in [Rule::Any, Rule::Hybrid, Rule::Deny] {
        peers.set_default(rule.clone()).unwrap();
        assert!(digests.insert(peers.digest()));
        peers.insert(ONE.parse().unwrap(), rule);
        assert!(digests.insert(peers.digest()));
    }
    peers.replace(KnownPeers::new());
    assert_eq!(peers.digest(), KnownPeers::new().digest());
}

#[test]
fn the_peers_can_be_listed_and_counted() {
    let peers = load(DENY_SAMPLE).unwrap();
    let snapshot = peers.iter();
    peers.insert(PeerId::random(), Rule::Deny);
    peers.insert(PeerId::random(), Rule::MlDsa(vec![]));
    let listed: HashMap<_, _> = snapshot
        .map(|(peer, rule)| (peer.to_string(), rule))
        .collect();
    let expected = [(ONE, Rule::Hybrid), (TWO, Rule::Deny), (THREE, Rule::Any)];
    assert_eq!(
        listed,
        expected.map(|(peer, rule)| (peer.to_owned(), rule)).into()
    );
    let counts = peers.snapshot().counts();
    let counts = [counts.pinned, counts.hybrid, counts.any, counts.denied];
    assert_eq!(counts, [1, 1, 1, 2]);
}

#[test]
fn it_reads_the_same_however_it_was_saved() {
    let marked = format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"));
    let capitals = ["hybrid", "any", KEY, "/dns4/a.example/tcp/4001/p2p/"];
    let texts = [
        SAMPLE.replace('\n', "\r"),
        SAMPLE.replace('\n', "\u{2028}"),
        SAMPLE.replace('\n', " \n\n\t"),
        SAMPLE.replace(' ', "\t"),
        SAMPLE.replace(' ', "\u{a0}"),
        SAMPLE.replace(" #", "#"),
        SAMPLE.trim_end().into(),
        SAMPLE.replace(ONE, &ONE_AS_CID.to_uppercase()),
        SAMPLE.replace(
            ONE,
            &format!("/ip4/10.0.0.1/tcp/1/p2p/{THREE}/p2p-circuit/ipfs/{ONE_AS_CID}"),
        ),
        capitals.iter().fold(SAMPLE.into(), |text: String, word| {
            text.replace(word, &word.to_uppercase())
        }),
        marked.clone(),
        marked.repeat(2),
    ];
    let latin1_comment = [b"# Z\xfcrich\n", SAMPLE.as_bytes()].concat();
    let encoded = [
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        latin1_comment,
    ];
    for text in &texts {
        assert_eq!(canonical(text), canonical(SAMPLE), "{text:?}");
    }
    for bytes in texts.map(String::into_bytes).into_iter().chain(encoded) {
        assert_eq!(load(bytes).unwrap().to_string(), canonical(SAMPLE));
    }
}

#[test]
fn a_file_without_a_default_is_an_error_that_says_first_to_restore_it() {
    let swallowed = format!("{ONE} deny # note* deny\n");
    for (text, count) in [
        ("", "0 rules"),
        ("\u{feff}\r\n", "0 rules"),
        ("# all gone\n", "0 rules"),
        (&swallowed, "1 rule "),
        (DENY_WINS_SAMPLE, "3 rules"),
    ] {
        let error = load(text).unwrap_err().to_string();
        let parts = [
            count,
            "restore it",
            "add-default",
            "`deny`, `hybrid` or `any`",
        ];
        assert!(
            parts
                .map(|part| error.find(part).expect(&error))
                .is_sorted(),
            "{error}"
        );

        // A string needs no `*`, and what it displays is a valid file.
        let parsed: KnownPeers = text.parse().unwrap();
        let loaded = load(parsed.to_string()).unwrap();
        assert_eq!(loaded.rule(&PeerId::random()), Rule::Any);
        assert_eq!(
            HashMap::<_, _>::from_iter(loaded.iter()),
            parsed.iter().collect()
        );
    }
}

#[test]
fn of_the_rules_in_a_comment_only_a_deny_that_has_run_into_it_counts() {
    let cases = [
        (format!("# note{ONE} deny"), true),
        (
            format!("{TWO} any # /p2p/{TWO}{ONE_AS_CID} DENY # why"),
            true,
        ),
        (format!("# note/dns4/a.test/tcp/1/p2p/{ONE}/ deny"), true),
        (format!("# note {ONE} deny"), false),
        (format!("# note /p2p/{ONE} deny"), false),
        (format!("# note{ONE} hybrid"), false),
        ("# note* deny".into(), false),
    ];
    for (line, is_denied) in cases {
        let reading = Reading::new(&format!("{THREE} any\n{line}\n"));
        let expected = if is_denied { Rule::Deny } else { Rule::Any };
        assert_eq!(*reading.rules.of(Some(&ONE.parse().unwrap())), expected);
        assert_eq!(reading.joined_deny, is_denied.then_some(2));
        let [warning] = &reading.warnings[..] else {
            panic!("{line}");
        };
        assert!(warning.starts_with("line 2: "));
        assert_eq!(warning.contains("is not in force"), !is_denied);
    }
    for line in [format!("# {ONE} deny"), format!("#{ONE} deny # lifted")] {
        let reading = Reading::new(&line);
        assert!(reading.rules.is_empty() && reading.warnings.is_empty());
    }
}

#[test]
fn a_line_that_cannot_be_read_fails_the_file_with_its_number_and_the_cause() {
    let cases = [
        (ONE.into(), "one word"),
        (format!("{ONE} hybrid any"), "more than two words"),
        (format!("{ONE} hybird"), "\"hybird\" is not a rule"),
        (format!("{ONE} \x1b[2J"), "\"\\u{1b}[2J\" is not a rule"),
        (format!("{ONE} {}", &KEY[..70]), "64 hex digits"),
        (
            format!("{ONE} {}", KEY.replace("-65", "-87")),
            "not a fingerprint",
        ),
        (
            format!("{} hybrid", ONE.to_lowercase()),
            "letter case matters",
        ),
        (
            format!("{} hybrid", "1".repeat(1 << 15)),
            "…\" is not a peer id",
        ),
        (format!("/p2p/{ONE},/p2p/{TWO} hybrid"), "not a peer id"),
        (
            format!("/dns4/a/tcp/1/p2p/{ONE}/dns4/b/tcp/1/p2p/{TWO} deny"),
            "two have run together",
        ),
        (format!("/p2p/{ONE}/p2p-circuit hybrid"), "ends in /p2p/"),
        ("/ip4/10.0.0.1/tcp/1 hybrid".into(), "ends in /p2p/"),
        (format!("{THREE} hybrid"), "`any` beside another rule"),
        (format!("{THREE} {KEY}"), "`any` beside another rule"),
        (format!("{TWO} any"), "`any` beside another rule"),
        ("* deny".into(), "`*` has `deny` beside another rule"),
        ("* any".into(), "`any` beside another rule"),
        (format!("* {KEY}"), "`*` cannot have a fingerprint"),
    ];
    let number = SAMPLE.lines().count() + 1;
    for (line, cause) in cases {
        let error = load(format!("{SAMPLE}{line}\n").replace('\n', "\r\n"))
            .unwrap_err()
            .to_string();
        assert!(
            error.contains(&format!(": line {number}: ")) && error.contains(cause),
            "{error}"
        );
    }
    let error = load(utf16(SAMPLE, u16::to_le_bytes)).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("UTF-16 without a byte order mark"),
        "{error}"
    );
}

#[test]
fn every_fault_is_listed_and_a_key_file_is_not_quoted() {
    let error = load(include_str!("../../tests/data/key-v1.pem")).unwrap_err();
    let faults: Vec<_> = error.faults().collect();
    assert!(
        faults.len() == 4 && faults[3].starts_with("line 4: "),
        "{faults:?}"
    );
    assert!(error.to_string().ends_with("(and 3 more)") && !faults.concat().contains("GhscHR4f"));
    assert_eq!(format!("{error:?}"), format!("KnownPeersError({error})"));
}

#[test]
fn a_file_that_is_missing_or_over_32_mib_is_refused() {
    let file = NamedTempFile::new().unwrap();
    file.as_file().set_len((32 << 20) + 1).unwrap();
    let heap = allocation_counter::measure(|| {
        assert!(
            KnownPeers::load(&file)
                .unwrap_err()
                .to_string()
                .ends_with("larger than 32 MiB")
        );
    });
    assert!(heap.bytes_max < 10_000, "it was read");

    let missing = file.path().with_extension("missing");
    let error = KnownPeers::load(&missing).unwrap_err();
    assert!(error.to_string().starts_with(missing.to_str().unwrap()));
    assert!(
        std::error::Error::source(&error)
            .unwrap()
            .is::<std::io::Error>()
    );
}

#[test]
fn the_limits_are_exact() {
    // Two bytes for each character, so that there is half as much to parse.
    let longest_line = format!("{:65535}\n", "* deny");
    let mut largest = utf16(
        &format!("\u{feff}{}", longest_line.repeat(256)),
        u16::to_le_bytes,
    );
    largest.truncate(32 << 20);
    assert_eq!(load(largest).unwrap().len(), 1);
    let error = load(format!(" {longest_line}")).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("line 1: it is larger than 64 KiB")
    );
    // It has no length to ask for.
    #[cfg(unix)]
    assert!(
        (KnownPeers::load("/dev/zero").unwrap_err().to_string()).ends_with("larger than 32 MiB")
    );

    // A `deny` counts however many faults and warnings stand above it.
    let reading = Reading::new(&("x # a* any\n".repeat(1001) + ONE + " deny"));
    let found = [
        reading.faults.len(),
        reading.warnings.len(),
        reading.rules.len(),
    ];
    assert_eq!(found, [1000, 1000, 1]);
}

#[test]
fn memory_follows_the_number_of_rules() {
    let heap_for =
        |text: String| allocation_counter::measure(|| drop(Reading::new(&text))).bytes_max;
    for filler in ["/", "\n", "#", " ", "x\n", "* any\n"] {
        assert!(heap_for(filler.repeat(1 << 18)) < 200_000, "{filler:?}");
    }
    let rules = |count| {
        (0..count)
            .map(|_| format!("{} {KEY}\n", PeerId::random()))
            .collect()
    };
    assert!(heap_for(rules(8000)) <= 9 * heap_for(rules(1000)));
}

#[test]
fn no_rule_that_a_program_sets_is_lost_in_a_file() {
    let peers = KnownPeers::new();
    peers
        .set_default(Rule::MlDsa(vec![KEY.parse().unwrap()]))
        .unwrap_err();
    assert!(peers.is_empty());
    peers.insert(ONE.parse().unwrap(), Rule::MlDsa(vec![]));
    assert_eq!(
        canonical(&peers.to_string()),
        format!("{ONE} {}\n* any\n", Fingerprint([0; 32]))
    );
}

#[test]
fn an_error_and_its_sources_name_the_cause_once() {
    let folder = tempfile::tempdir().unwrap();
    let error = KnownPeers::load(folder.path().join("missing")).unwrap_err();
    let source = std::error::Error::source(&error).unwrap().to_string();
    assert!(!error.to_string().contains(&source), "{error}");
    assert_eq!(
        format!("{error:?}").matches(&source).count(),
        1,
        "{error:?}"
    );
}
