//! What a changed file does to the rules. No file, thread or clock takes part.

use super::support::rule_text::{peer, spell};
use crate::{
    Rule,
    internal::known_peers::Reading,
    peers::sources::{FileRules, Sources},
};

/// Returns whether the file is stale afterwards.
fn load(sources: &mut Sources, index: usize, text: &str, has_settled: bool) -> bool {
    let (rules, fault) = sources.files[index].after(&Reading::new(text), has_settled);
    sources.files[index] = rules;
    sources.keep_what_would_loosen();
    fault.is_some() || !sources.files[index].kept.is_empty()
}

fn sources_of(files: &[&str]) -> Sources {
    let mut sources = Sources::default();
    for (index, short) in files.iter().enumerate() {
        sources.files.push(FileRules::default());
        assert!(!load(&mut sources, index, &spell(short), true));
    }
    sources
}

#[track_caller]
fn assert_rules(sources: &Sources, expected: &str) {
    let expected = Reading::new(&spell(expected)).rules;
    assert_eq!(sources.combine().to_string(), expected.to_string());
}

#[test]
fn only_a_whole_file_loosens_by_leaving_a_line_out() {
    const STALE: bool = true;
    const FRESH: bool = false;
    // The old file, the new one, and the rules that are in force then.
    #[rustfmt::skip]
    let cases = [
        ("A 1 ; B deny ; * deny", "A any ; * any", "A any ; * any", FRESH),
        ("A 1 ; B deny ; * deny", "list ; A any", "A any", FRESH),
        ("A 1 ; * deny", "", "A 1 ; * deny", STALE),
        ("A 1 ; * deny", "# nothing", "A 1 ; * deny", STALE),
        ("A 1 ; B 2 ; * deny", "B deny", "A 1 ; B deny ; * deny", STALE),
        ("A 1 ; B any ; * deny", "A 1", "A 1 ; B any ; * deny", STALE),
        ("A 1 ; B 2", "A 3 ; C any", "A 3 ; B 2 ; C any", STALE),
        ("A 1 ; A 2", "A 1", "A 1", FRESH),
        ("A 1 ; B any", "A 1", "A 1", FRESH),
        ("A 1 ; * any", "A 1", "A 1", FRESH),
        ("A deny", "A hybrid", "A hybrid", FRESH),
        ("A deny ; A deny", "A hybrid", "A hybrid", FRESH),
        ("A 1 ; A deny", "A 1", "A deny", STALE),
        ("A hybrid ; A 1", "A hybrid", "A 1", STALE),
        ("A 1 ; * deny", "A any ; B dney ; C deny ; * any", "A 1 ; C deny ; * deny", STALE),
        ("A 1 ; * any", "* deny ; * any", "A 1 ; * any", STALE),
        ("list ; A 1 ; end ; B deny", "list ; A 1 ; end", "A 1", FRESH),
        ("list ; A 1 ; end ; B deny", "list ; A 2", "A 2", FRESH),
        ("list ; A 1 ; end ; B deny", "list ; A 1", "A 1 ; B deny", STALE),
        ("list ; A 1 ; end", "list ; A 1 ; end ; A deny", "A deny", FRESH),
        ("list ; A 1 ; end", "list ; A 1 ; end ; B any ; C deny", "A 1 ; C deny", STALE),
        ("list ; A 1 ; end", "list ; A 1 ; end ; * deny", "A 1", STALE),
    ];
    for (old, new, expected, is_stale) in cases {
        let mut sources = sources_of(&[old]);
        for _ in 0..2 {
            let found = load(&mut sources, 0, &spell(new), true);
            assert_eq!(found, is_stale, "{old} to {new}");
            assert_rules(&sources, expected);
        }
    }
}

#[test]
fn a_list_that_does_not_match_its_header_gives_only_its_denials() {
    let list = "list ; A 1 ; B 2 ; * deny";
    let mut sources = sources_of(&[list]);
    let edited = spell(list) + &spell("A deny ; C any");
    assert!(load(&mut sources, 0, &edited, true));
    assert_rules(&sources, "A deny ; B 2 ; * deny");
    assert!(!load(&mut sources, 0, &spell(list), true));
    assert_rules(&sources, "A 1 ; B 2 ; * deny");
}

#[test]
fn a_file_that_is_still_changing_gives_only_its_denials_and_loses_none() {
    let mut sources = sources_of(&["A 1 ; B 2 ; * hybrid"]);
    for short in ["A deny ; B any ; * any", "C deny ; * deny", ""] {
        assert!(!load(&mut sources, 0, &spell(short), false));
    }
    assert_rules(&sources, "A deny ; B 2 ; C deny ; * hybrid");
    assert!(load(&mut sources, 0, &spell("A 1 ; B 2"), true));
    assert_rules(&sources, "A deny ; B 2 ; C deny ; * hybrid");
}

#[test]
fn the_strictest_source_wins_in_either_order() {
    let cases = [
        ("* any", "* deny", "* deny"),
        ("* hybrid", "A any", "A any ; * hybrid"),
        ("A any", "A 1", "A 1"),
        ("A any", "A hybrid", "A hybrid"),
        ("A hybrid", "A 1", "A 1"),
        ("A 1 ; A 2", "A 2 ; A 3", "A 2"),
        ("A 1", "A 2", "A 0"),
        ("A 1 ; * deny", "A deny ; * any", "A deny ; * deny"),
    ];
    for (first, second, expected) in cases {
        assert_rules(&sources_of(&[first, second]), expected);
        assert_rules(&sources_of(&[second, first]), expected);
    }
}

#[test]
fn a_lost_line_is_kept_only_while_no_other_source_covers_it() {
    let mut sources = sources_of(&["A 1 ; B 2", "* deny"]);
    assert!(!load(&mut sources, 0, &spell("A 1"), true));
    assert_eq!(sources.rule(Some(&peer('B'))), Rule::Deny);

    load(&mut sources, 1, &spell("* any"), true);
    assert_rules(&sources, "A 1 ; B 2 ; * any");
    assert!(!load(&mut sources, 0, &spell("A 1 ; * any"), true));
    assert_rules(&sources, "A 1 ; * any");
}
