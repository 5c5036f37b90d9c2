//! What a changed file does to the rules. No file, thread or clock takes part.

use super::support::rule_text::spell;
use crate::{
    KnownPeers,
    internal::known_peers::Reading,
    rules::peers::sources::{FileRules, Sources},
};

/// Returns why the file is broken, if it is.
fn load(sources: &mut Sources, index: usize, text: &str, has_settled: bool) -> Option<String> {
    let (rules, cause) = sources.files[index].after(&Reading::new(text), has_settled);
    sources.files[index] = rules;
    cause.map(|cause| cause.to_string())
}

fn sources_of(files: &[&str]) -> Sources {
    let mut sources = Sources::default();
    for (index, short) in files.iter().enumerate() {
        sources.files.push(FileRules::default());
        assert_eq!(load(&mut sources, index, &spell(short), true), None);
    }
    sources
}

#[track_caller]
fn assert_rules(sources: &Sources, expected: &str) {
    let expected: KnownPeers = spell(expected).parse().unwrap();
    assert_eq!(text_of(sources), expected.to_string());
}

fn text_of(sources: &Sources) -> String {
    KnownPeers::holding(sources.combine()).to_string()
}

#[track_caller]
fn assert_broken(sources: &mut Sources, text: &str, cause: &str) {
    let found = load(sources, 0, text, true).unwrap_or_default();
    assert!(found.contains(cause), "{found:?} for {text}");
}

#[test]
fn a_valid_file_replaces_its_earlier_rules() {
    // The old file, the new one, and the rules that are in force then.
    #[rustfmt::skip]
    let cases = [
        ("A 1 ; B deny ; * deny", "A any ; * any", "A any ; * any"),
        ("A 1 ; B deny ; * deny", "* hybrid", "* hybrid"),
        ("A 1 ; B deny ; * deny", "list ; A any", "A any"),
        ("list ; A 1 ; * deny", "B 2 ; * any", "B 2 ; * any"),
        ("list ; A 1", "list ; A 1", "A 1"),
        ("list ; A 1 ; end ; B deny", "list ; A 1 ; end", "A 1"),
        ("list ; A 1 ; end ; B deny", "list8 ; A 2", "A 2"),
        ("list ; A 1 ; end", "list ; A 1 ; end ; A deny", "A deny"),
    ];
    for (old, new, expected) in cases {
        let mut sources = sources_of(&[old]);
        assert_eq!(load(&mut sources, 0, &spell(new), true), None, "{new}");
        assert_rules(&sources, expected);
    }
}

#[test]
fn a_broken_file_keeps_its_last_valid_rules_and_adds_its_denials() {
    // The old file, the new one, the rules that are in force then, and the cause.
    #[rustfmt::skip]
    let cases = [
        ("A 1 ; * deny", "", "A 1 ; * deny", "lost 2 of its 2 rules"),
        ("A 1 ; * deny", "# nothing", "A 1 ; * deny", "lost 2 of its 2 rules"),
        ("A 1 ; B 2 ; C 3 ; * deny", "B deny", "A 1 ; B deny ; C 3 ; * deny", "lost 3 of its 4 rules"),
        ("A 1 ; * any", "A 2 ; B any", "A 1 ; * any", "lost 1 of its 2 rules"),
        ("list ; A 1", "A 2", "A 1", "1 rule and no `*` line"),
        ("A 1 ; * deny", "A 1 ; * dney", "A 1 ; * deny", "line 2"),
        ("A 1 ; * deny", "A any ; B dney ; C deny ; * any", "A 1 ; C deny ; * deny", "line 2"),
        ("A 1 ; * any", "* deny ; * any", "A 1 ; * any", "line 2"),
        ("A 1 ; * any", "list ; # nothing", "A 1 ; * any", "a list with no rule"),
        ("list ; A 1 ; end ; B deny", "list ; A 1", "A 1 ; B deny", "lost the end line"),
        ("list ; A 1 ; end", "list ; A 1 ; end ; B any ; C deny", "A 1 ; C deny", "line 4"),
        ("list ; A 1 ; end", "list ; A 1 ; end ; * deny", "A 1", "line 4"),
        ("list ; A deny ; * deny", "list6 ; A 1 ; B deny", "A deny ; B deny ; * deny", "serial 6"),
        ("list ; A deny ; * deny", "list ; A 1 ; * deny", "A deny ; * deny", "cannot replace"),
    ];
    for (old, new, expected, cause) in cases {
        let mut sources = sources_of(&[old]);
        for _ in 0..2 {
            assert_broken(&mut sources, &spell(new), cause);
            assert_rules(&sources, expected);
        }
        assert_eq!(load(&mut sources, 0, &spell(old), true), None);
        assert_eq!(text_of(&sources), text_of(&sources_of(&[old])));
    }
}

#[test]
fn a_list_that_does_not_match_its_header_gives_only_its_denials() {
    let list = "list ; A 1 ; B 2 ; * deny";
    let mut sources = sources_of(&[list]);
    let edited = spell(list) + &spell("A deny ; C any");
    assert_broken(&mut sources, &edited, "do not match the header");
    assert_rules(&sources, "A deny ; B 2 ; * deny");
}

#[test]
fn no_version_in_between_lets_an_older_list_back() {
    let other_network = spell("list1 ; * any").replace("=test", "=other");
    for between in [spell("list8 ; * hybrid"), spell("* any"), other_network] {
        let mut sources = sources_of(&["list6 ; A 1 ; * deny"]);
        for text in [&spell("list8 ; * hybrid"), &between] {
            assert_eq!(load(&mut sources, 0, text, true), None);
        }
        for older in ["list6 ; A 1 ; * deny", "list7 ; * any"] {
            assert_broken(&mut sources, &spell(older), "the list with serial 8");
        }
        assert_eq!(load(&mut sources, 0, &spell("list9 ; * any"), true), None);
    }
}

#[test]
fn a_file_that_is_still_changing_gives_only_its_denials_and_loses_none() {
    let mut sources = sources_of(&["A 1 ; B 2 ; * hybrid"]);
    for short in ["A deny ; B any ; * any", "C deny ; * deny", ""] {
        assert_eq!(load(&mut sources, 0, &spell(short), false), None);
    }
    assert_rules(&sources, "A deny ; B 2 ; C deny ; * hybrid");
    assert_broken(&mut sources, &spell("A 1 ; B 2"), "no `*` line");
    assert_rules(&sources, "A deny ; B 2 ; C deny ; * hybrid");
}

#[test]
fn a_key_is_rotated_beside_a_hybrid_line() {
    let mut sources = sources_of(&["A hybrid ; A 1 ; * any"]);
    for (file, expected) in [
        ("A hybrid ; A 1 ; A 2 ; * any", "A 1 ; A 2"),
        ("A hybrid ; A 2 ; * any", "A 2"),
    ] {
        assert_eq!(load(&mut sources, 0, &spell(file), true), None);
        assert_rules(&sources, expected);
    }
}

#[test]
fn the_strictest_source_wins_in_either_order() {
    let cases = [
        ("* any", "* deny", "* deny"),
        ("* hybrid", "A any ; * any", "A any ; * hybrid"),
        ("A any ; * any", "A 1 ; * any", "A 1"),
        ("A any ; * any", "A hybrid ; * any", "A hybrid"),
        ("A hybrid ; * any", "A 1 ; * any", "A 1"),
        ("A 1 ; A 2 ; * any", "A 2 ; A 3 ; * any", "A 2"),
        ("A 1 ; * any", "A 2 ; * any", "A 0"),
        ("A 1 ; * deny", "A deny ; * any", "A deny ; * deny"),
    ];
    for (first, second, expected) in cases {
        assert_rules(&sources_of(&[first, second]), expected);
        assert_rules(&sources_of(&[second, first]), expected);
    }
}
