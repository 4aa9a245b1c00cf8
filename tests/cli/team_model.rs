//! Three developers change, merge and rebase one encrypted file at random.
//!
//! The model is in the repository: each change of a value also writes the plain file `values/KEY`.
//! Git merges those files by itself, so it says what each value must be and which keys may conflict.

use std::collections::{BTreeMap, BTreeSet};

use crate::model_based::{Dice, seeds};
use crate::sandbox::Sandbox;
use crate::team::{FILE, set_git_identity};

const STEPS: usize = 300;
const KEYS: usize = 14;

/// A reader who makes no changes, and who may be removed.
struct Guest {
    name: String,
    public_key: String,
    home: Sandbox,
}

struct Team {
    dice: Dice,
    developers: [Sandbox; 3],
    guests: Vec<Guest>,
    /// For each value that was ever set, the guests whose removal its author had seen.
    hidden_from: Vec<BTreeSet<String>>,
    /// How often each kind of event has happened.
    counts: BTreeMap<&'static str, usize>,
}

/// The files of a directory of the model, with their content.
fn model_files(developer: &Sandbox, directory: &str) -> BTreeMap<String, String> {
    let entries = std::fs::read_dir(developer.dir.join(directory)).into_iter().flatten();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.map(|name| (name.clone(), developer.read(&format!("{directory}/{name}")))).collect()
}

fn decrypted_values(person: &Sandbox) -> BTreeMap<String, String> {
    let exported = person.git_env(["export", "--reveal"]).stdout;
    let pairs = exported.lines().filter_map(|line| line.split_once("=plum-tree-"));
    pairs.map(|(key, number)| (key.to_owned(), number.to_owned())).collect()
}

#[track_caller]
fn assert_matches_model(developer: &Sandbox) {
    assert_eq!(decrypted_values(developer), model_files(developer, "values"));
}

fn has_side_branch(developer: &Sandbox) -> bool {
    !developer.git(["branch", "--list", "side"]).stdout.is_empty()
}

fn commit(developer: &Sandbox) {
    developer.sh("git add -A && git commit -q --allow-empty -m work");
}

impl Team {
    fn new(seed: u64) -> Self {
        let developers =
            [Sandbox::new("FIRST_KEY=plum-tree-0\n"), Sandbox::empty(), Sandbox::empty()];
        let [ada, bob, cy] = &developers;
        for (developer, name) in developers.iter().zip(["ada", "bob", "cy"]) {
            set_git_identity(developer, name);
            developer.git(["config", "--global", "merge.renames", "false"]);
            developer.git(["config", "--global", "core.editor", "true"]);
        }
        ada.write("values/FIRST_KEY", "0");
        ada.git_env(["encrypt", "--apply"]);
        for (other, name) in [(bob, "bob"), (cy, "cy")] {
            ada.git_env(["key", "add", name, other.git_env(["key", "show"]).stdout.trim()]);
        }
        commit(ada);
        ada.sh("git init -q --bare -b main ~/remote && git remote add origin ~/remote && git push -qu origin main");
        for other in [bob, cy] {
            other.git(["clone", "-q", ada.home.join("remote").to_str().unwrap(), "."]);
            assert_matches_model(other);
        }
        let (dice, hidden_from) = (Dice::new(seed), vec![BTreeSet::new()]);
        Self { dice, developers, guests: Vec::new(), hidden_from, counts: BTreeMap::new() }
    }

    fn count(&mut self, event: &'static str) {
        *self.counts.entry(event).or_default() += 1;
    }

    fn step(&mut self) {
        let developer = &self.developers[self.dice.below(3)].at("");
        match self.dice.below(20) {
            0..8 => self.change_value(developer),
            8 => self.add_guest(developer),
            9 => self.remove_guest(developer),
            10 => {
                self.count("rotation");
                developer.git_env(["key", "rotate"]);
            }
            11 | 12 => return self.use_side_branch(developer),
            13 => {
                self.count("stash");
                self.change_value(developer);
                developer.sh("git add -A && git stash -q");
                self.pull(developer);
                self.merge(developer, "git stash pop", "git reset -q && git stash drop -q");
            }
            _ => {
                self.pull(developer);
                developer.git(["push", "-q"]);
                return;
            }
        }
        commit(developer);
    }

    fn change_value(&mut self, developer: &Sandbox) {
        let key = format!("KEY_{}", self.dice.below(KEYS));
        let model = format!("values/{key}");
        if developer.has(&model) && self.dice.below(4) == 0 {
            self.count("deletion");
            developer.git_env(["unset", &key, "--apply"]);
            return developer.remove(&model);
        }
        self.count(if developer.has(&model) { "edit" } else { "addition" });
        let number = self.hidden_from.len();
        self.hidden_from.push(model_files(developer, "removed").into_keys().collect());
        developer.git_env(["set", "-f", FILE, &format!("{key}=plum-tree-{number}"), "--apply"]);
        developer.write(&model, number.to_string());
    }

    fn add_guest(&mut self, developer: &Sandbox) {
        let (name, home) = (format!("guest{}", self.guests.len()), Sandbox::empty());
        let public_key = home.git_env(["key", "show"]).stdout.trim().to_owned();
        developer.git_env(["key", "add", &name, &public_key]);
        self.guests.push(Guest { name, public_key, home });
    }

    fn remove_guest(&mut self, developer: &Sandbox) {
        let text = developer.read(FILE);
        let Some(guest) = self.guests.iter().find(|guest| text.contains(&guest.public_key)) else {
            return;
        };
        developer.git_env(["key", "remove", &guest.name]);
        developer.write(&format!("removed/{}", guest.name), "");
        self.count("removal");
    }

    /// Starts a branch, or brings in the branch that was started some time ago.
    fn use_side_branch(&mut self, developer: &Sandbox) {
        if !has_side_branch(developer) {
            developer.git(["checkout", "-qb", "side"]);
            self.change_value(developer);
            let changes_key = self.dice.below(4) == 0;
            match self.dice.below(2) {
                0 if changes_key => self.remove_guest(developer),
                _ if changes_key => _ = developer.git_env(["key", "rotate"]),
                0 => self.add_guest(developer),
                _ => {}
            }
            commit(developer);
            developer.git(["checkout", "-q", "main"]);
            // A clone writes nothing under a key that it has replaced, so such a branch cannot wait.
            if !changes_key {
                return;
            }
        }
        self.count("old branch");
        match self.dice.below(3) {
            0 => self.merge(developer, "git merge side", "git commit -q --no-edit"),
            1 => self.merge(
                developer,
                "git merge --squash side && git commit -q --allow-empty -m squashed",
                "git commit -q --allow-empty -m squashed",
            ),
            _ => self.merge(
                developer,
                "git cherry-pick --keep-redundant-commits side",
                "git commit -q --allow-empty --no-edit",
            ),
        }
        developer.git(["branch", "-qD", "side"]);
    }

    fn pull(&mut self, developer: &Sandbox) {
        if self.dice.below(2) == 0 {
            self.count("merge");
            self.merge(developer, "git pull --no-rebase", "git commit -q --no-edit");
        } else {
            self.count("rebase");
            self.merge(developer, "git pull --rebase", "git rebase --continue");
        }
    }

    /// Runs a command that merges, and settles each conflict until the command has finished.
    fn merge(&mut self, developer: &Sandbox, start: &str, go_on: &str) {
        let mut messages = String::new();
        let mut run = developer.try_sh(start);
        loop {
            assert!(!run.both_streams().contains("plum-tree"), "a value was printed: {run}");
            messages += &run.stderr;
            let unmerged = developer.git(["diff", "--name-only", "--diff-filter=U"]).stdout;
            if unmerged.is_empty() {
                run.exits(0);
                break;
            }
            let keys: Vec<_> =
                unmerged.lines().filter_map(|it| it.strip_prefix("values/")).collect();
            let reported = format!("both sides changed {}\n", keys.join(", "));
            assert!(run.stderr.contains(&reported), "expected {keys:?}: {}", run.both_streams());
            assert_eq!(developer.read(FILE).matches("<<<<<<<").count(), keys.len());
            for key in keys {
                self.settle(developer, key);
            }
            run = developer.try_sh(&format!("git add -A && {go_on}"));
        }
        assert_matches_model(developer);
        self.add_guests_again(developer, &messages);
    }

    fn settle(&mut self, developer: &Sandbox, key: &str) {
        self.count("real conflict");
        let side = ["--ours", "--theirs"][self.dice.below(2)];
        developer.git_env(["resolve", key, side]);
        developer.sh(&format!("git checkout -q {side} values/{key} || rm -f values/{key}"));
    }

    /// Follows the messages that say that a merge has not given a guest the new key.
    fn add_guests_again(&mut self, developer: &Sandbox, messages: &str) {
        for Guest { name, public_key, .. } in &self.guests {
            let is_named = [format!("key add {name}`"), format!("lists {name} as")];
            if is_named.iter().any(|text| messages.contains(text))
                && !developer.has(&format!("removed/{name}"))
            {
                developer.git_env(["key", "add", name, public_key]);
                commit(developer);
            }
        }
    }

    /// Looks at every commit that a clone has ever had. A guest has each data key for which any of
    /// them has an access line.
    fn assert_no_guest_has_the_key_of_a_later_value(&self) {
        let mut keys_of_guests = BTreeSet::new();
        let mut values_by_key = BTreeMap::<String, BTreeSet<usize>>::new();
        for developer in &self.developers {
            let search = format!(
                "git grep -z -E '^#:(git-env|access guest)|^[0-9]+$' $(git rev-list --all --reflog) -- {FILE} values"
            );
            let mut key_id = "";
            for line in developer.sh(&search).stdout.lines() {
                match line.split_once('\0').unwrap().1.split(' ').collect::<Vec<_>>()[..] {
                    ["#:git-env", _, id] => key_id = &id[..8],
                    ["#:access", name, _, _, seal] => {
                        keys_of_guests.insert((name.to_owned(), seal[..8].to_owned()));
                    }
                    [number] => {
                        values_by_key
                            .entry(key_id.into())
                            .or_default()
                            .insert(number.parse().unwrap());
                    }
                    _ => panic!("unexpected line: {line}"),
                }
            }
        }
        assert!(!keys_of_guests.is_empty() && self.hidden_from.iter().any(|it| !it.is_empty()));
        for (guest, key_id) in keys_of_guests {
            for number in values_by_key.get(&key_id).into_iter().flatten() {
                assert!(
                    !self.hidden_from[*number].contains(&guest),
                    "{guest} reads value {number}"
                );
            }
        }
    }

    fn assert_only_current_guests_read_the_result(&self) {
        let ada = &self.developers[0];
        for Guest { name, home, .. } in &self.guests {
            home.git(["clone", "-q", ada.home.join("remote").to_str().unwrap(), "."]);
            if ada.has(&format!("removed/{name}")) {
                home.try_git_env(["export", "--reveal"]).exits(1).stderr_has("no access");
            } else {
                assert_matches_model(home);
            }
        }
    }
}

#[test]
fn three_developers_meet_no_false_conflict_lose_no_value_and_keep_removed_readers_out() {
    for seed in seeds(1) {
        println!("seed {seed}");
        let mut team = Team::new(seed);
        (0..STEPS).for_each(|_| team.step());
        for index in [0, 1, 2, 0, 1, 2] {
            let developer = &team.developers[index].at("");
            if has_side_branch(developer) {
                team.use_side_branch(developer);
            }
            team.pull(developer);
            developer.git(["push", "-q"]);
        }
        println!("{:?}", team.counts);
        assert_eq!(team.counts.len(), 10, "each kind of event must happen");
        let has_merged_two_keys =
            |it: &Sandbox| it.read(".git/env/keys.json").contains("both_lost_readers");
        assert!(team.developers.iter().any(has_merged_two_keys));
        team.assert_no_guest_has_the_key_of_a_later_value();
        team.assert_only_current_guests_read_the_result();
    }
}
