//! Two watched files are edited as people and tools do it, and nobody gets in by that.

use std::{collections::HashMap, fs};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::support::{
    rule_text::{peer, spell},
    watched::{POLLS, Watched},
};
use crate::Rule;

const PEERS: [&str; 4] = ["A", "B", "C", "D"];
const STRANGER: &str = "S";
/// What a peer may show: a classical handshake, a hybrid one, or one with the key 1 or 2.
const SHOWN: [&str; 4] = ["classical", "hybrid", "1", "2"];

/// Who, and the rule, in the short spelling.
type Line = (&'static str, &'static str);

/// The test's own account of a file, which shares no code with the crate's.
struct File {
    /// As it was last written complete.
    complete: Vec<Line>,
    /// As it is now. `None` if it is deleted.
    text: Option<String>,
}

impl File {
    fn random(rng: &mut StdRng) -> Self {
        let choices: [&[&str]; 8] = [
            &[],
            &["any"],
            &["hybrid"],
            &["1"],
            &["1", "2"],
            &["hybrid", "2"],
            &["1", "deny"],
            &["deny"],
        ];
        let mut complete = vec![("Z", "deny")];
        for who in PEERS {
            complete.extend(choices.choose(rng).unwrap().iter().map(|rule| (who, *rule)));
        }
        if let Some(rule) = ["any", "hybrid", "deny"].get(rng.random_range(0..5)) {
            complete.insert(rng.random_range(0..=complete.len()), ("*", rule));
        }
        let lines = complete.iter().map(|(who, rule)| format!("{who} {rule}"));
        let short = Vec::from_iter(lines).join(" ; ");
        let text = match rng.random_ratio(1, 3) {
            true => spell(&format!("list ; {short}")),
            false => spell(&short),
        };
        Self {
            complete,
            text: Some(text),
        }
    }

    fn rules_of(&self, who: &str) -> Vec<&'static str> {
        let own = self.complete.iter().filter(|line| line.0 == who);
        own.map(|line| line.1).collect()
    }

    fn is_whole(&self) -> bool {
        !self.rules_of("*").is_empty() || self.text.as_ref().unwrap().starts_with('#')
    }

    /// Returns whether the result is a cut after an unsigned file's `*`, which nothing can see.
    fn damage(&mut self, rng: &mut StdRng) -> bool {
        let deny = spell(&format!("{} deny", PEERS.choose(rng).unwrap()));
        let mut text = self.text.take().unwrap_or_default();
        match rng.random_range(0..7) {
            0 => text += &deny,
            1 => text = deny,
            2 => text.clear(),
            3 => return false,
            4 => text = text.replacen([" any", " deny", " hybrid"].choose(rng).unwrap(), " x", 1),
            kind => {
                let cut = rng.random_range(0..=text.len());
                let line_start = text[..cut].rfind('\n').map_or(0, |end| end + 1);
                text.truncate(if kind == 5 { cut } else { line_start });
                let is_unseen = text.contains('*') && !text.starts_with('#');
                self.text = Some(text);
                return is_unseen;
            }
        }
        self.text = Some(text);
        false
    }

    fn store(&self, watched: &Watched, name: &str, rng: &mut StdRng) {
        match &self.text {
            None => drop(fs::remove_file(watched.path(name))),
            Some(text) if rng.random() => watched.write(name, text),
            Some(text) => watched.rename_into_place(name, text),
        }
    }
}

fn meets(rules: &[&str], shown: &str) -> bool {
    let is_pinned = rules.iter().any(|rule| ["1", "2"].contains(rule));
    match rules {
        _ if rules.contains(&"deny") => false,
        _ if is_pinned => shown != "hybrid" && rules.contains(&shown),
        ["hybrid"] => shown != "classical",
        _ => true,
    }
}

fn gets_in_by_files(files: &[File], who: &str, shown: &str) -> bool {
    let has_a_line = files.iter().any(|file| !file.rules_of(who).is_empty());
    let who = if has_a_line { who } else { "*" };
    files.iter().all(|file| meets(&file.rules_of(who), shown))
}

fn rule_in_force(watched: &Watched, who: &str) -> Rule {
    watched.peers.rule(&peer(who.parse().unwrap()))
}

fn gets_in(watched: &Watched, who: &str, shown: &str) -> bool {
    match rule_in_force(watched, who) {
        Rule::Any => true,
        Rule::Hybrid => shown != "classical",
        Rule::MlDsa(keys) => keys.iter().any(|key| format!("{key}\n") == spell(shown)),
        Rule::Deny => false,
    }
}

fn poll_and_check_denials(watched: &mut Watched, files: &[File], seed: u64) {
    watched.poll(1);
    for who in PEERS {
        let deny = spell(&format!("{who} deny"));
        let mut lines = files
            .iter()
            .flat_map(|it| &it.text)
            .flat_map(|it| it.lines());
        if lines.any(|line| line == deny.trim_end()) {
            assert_eq!(rule_in_force(watched, who), Rule::Deny, "seed {seed}");
        }
    }
}

#[test]
fn every_deny_lands_and_no_damage_lets_anyone_in() {
    let mut verdicts: HashMap<bool, usize> = HashMap::new();
    for seed in 0..150 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut files = [File::random(rng), File::random(rng)];
        let texts = files.each_ref().map(|file| file.text.as_deref().unwrap());
        let mut watched = Watched::new(&texts);
        for _ in 0..12 {
            let index = rng.random_range(0..2);
            let must_be_replaced = files[index].damage(rng);
            let mut polls = rng.random_range(1..=POLLS + 1);
            if must_be_replaced || rng.random_ratio(1, 5) {
                let mut new_files = std::iter::repeat_with(|| File::random(rng));
                files[index] = new_files.find(File::is_whole).unwrap();
                polls = POLLS;
            }
            files[index].store(&watched, &index.to_string(), rng);
            for _ in 0..polls {
                poll_and_check_denials(&mut watched, &files, seed);
            }
            for who in PEERS.into_iter().chain([STRANGER]) {
                for shown in SHOWN {
                    let got_in = gets_in(&watched, who, shown);
                    let is_allowed = gets_in_by_files(&files, who, shown);
                    assert!(is_allowed || !got_in, "seed {seed}: {who} with {shown}");
                    *verdicts.entry(got_in).or_default() += 1;
                }
            }
        }
    }
    // Refusing everyone would pass too.
    assert!(verdicts[&true] > verdicts[&false] / 10, "{verdicts:?}");
}
