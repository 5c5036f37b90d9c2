//! Two watched files are damaged as people and tools do it, and the node is restarted in between.
//! No peer is ever admitted whom the last valid files refused.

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
#[derive(Default)]
struct File {
    /// The lines of the last valid version.
    valid: Vec<Line>,
    /// The text of that version.
    valid_text: String,
    /// As it is now. `None` if it is deleted.
    text: Option<String>,
    /// The last serial that was used.
    serial: u64,
    /// The lists that the running node has loaded from the file, oldest first.
    lists: Vec<String>,
    /// Whether an old list was copied over the file, which only a running node can notice.
    has_old_list: bool,
}

impl File {
    fn write_valid_version(&mut self, rng: &mut StdRng) {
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
        let mut valid = vec![("Z", "deny")];
        for who in PEERS {
            valid.extend(choices.choose(rng).unwrap().iter().map(|rule| (who, *rule)));
        }
        let is_list: bool = rng.random();
        if !is_list || rng.random_ratio(3, 4) {
            let rule = ["any", "hybrid", "deny"].choose(rng).unwrap();
            valid.insert(rng.random_range(0..=valid.len()), ("*", rule));
        }
        let lines = valid.iter().map(|(who, rule)| format!("{who} {rule}"));
        let short = Vec::from_iter(lines).join(" ; ");
        self.valid_text = spell(&short);
        if is_list {
            self.serial += 1;
            self.valid_text = spell(&format!("list{} ; {short}", self.serial));
            self.lists.push(self.valid_text.clone());
        }
        self.valid = valid;
        self.text = Some(self.valid_text.clone());
        self.has_old_list = false;
    }

    fn rules_of(&self, who: &str) -> Vec<&'static str> {
        let own = self.valid.iter().filter(|line| line.0 == who);
        own.map(|line| line.1).collect()
    }

    fn damage(&mut self, rng: &mut StdRng) {
        let who = PEERS.choose(rng).unwrap();
        let mut text = self.text.take().unwrap_or_default();
        match rng.random_range(0..9) {
            0 => text += &spell(&format!("{who} deny")),
            1 => {
                let rule = ["deny", "any", "1"].choose(rng).unwrap();
                text = spell(&format!("{who} {rule}"));
                self.has_old_list = false;
            }
            2 => text.clear(),
            3 => return,
            4 => text = text.replacen([" any", " deny", " hybrid"].choose(rng).unwrap(), " x", 1),
            5 | 6 if self.lists.len() > 1 => {
                text.clone_from(self.lists[..self.lists.len() - 1].choose(rng).unwrap());
                self.has_old_list = true;
            }
            _ => {
                // A cut after the `*` line of an unsigned file looks like an edit.
                let is_list = text.starts_with('#');
                let star = text.find('*').filter(|_| !is_list);
                let cut =
                    rng.random_range(0..=star.map_or(text.len(), |star| star + 4).min(text.len()));
                let line_start = text[..cut].rfind('\n').map_or(0, |end| end + 1);
                text.truncate(if rng.random() { cut } else { line_start });
            }
        }
        self.text = Some(text);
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

/// Returns whether the node has started. If not, the test goes on with the old process.
fn restart(watched: &mut Watched, files: &mut [File], seed: u64) -> bool {
    let has_started = watched.restart().is_ok();
    let is_intact = |file: &File| file.text.as_ref() == Some(&file.valid_text);
    assert!(has_started || !files.iter().all(is_intact), "seed {seed}");
    if has_started {
        for file in files {
            file.lists.retain(|list| *list == file.valid_text);
        }
    }
    has_started
}

#[test]
fn every_deny_takes_effect_and_no_damage_or_restart_admits_anyone() {
    let mut verdicts: HashMap<bool, usize> = HashMap::new();
    let mut restarts: HashMap<bool, usize> = HashMap::new();
    let mut old_lists = 0;
    for seed in 0..150 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut files = [File::default(), File::default()];
        for file in &mut files {
            file.write_valid_version(rng);
        }
        let mut watched = Watched::new(&files.each_ref().map(|file| file.valid_text.as_str()));
        for _ in 0..16 {
            let index = rng.random_range(0..2);
            let polls = if rng.random_ratio(2, 5) {
                files[index].write_valid_version(rng);
                POLLS
            } else {
                files[index].damage(rng);
                rng.random_range(1..=POLLS + 1)
            };
            files[index].store(&watched, &index.to_string(), rng);
            for _ in 0..polls {
                poll_and_check_denials(&mut watched, &files, seed);
            }
            if files.iter().any(|file| file.has_old_list) {
                old_lists += 1;
            } else if rng.random_ratio(1, 3) {
                *restarts
                    .entry(restart(&mut watched, &mut files, seed))
                    .or_default() += 1;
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
    // Refusing everyone would pass too, and so would a run that never reaches these cases.
    assert!(verdicts[&true] > verdicts[&false] / 10, "{verdicts:?}");
    assert!(
        restarts[&true] > 50 && restarts[&false] > 50,
        "{restarts:?}"
    );
    assert!(old_lists > 50, "{old_lists}");
}
