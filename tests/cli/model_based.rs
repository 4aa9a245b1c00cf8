//! Runs random commands and hand edits, and compares the files with a simple in-memory model.

use std::collections::BTreeMap;

use crate::sandbox::Sandbox;

type Values = BTreeMap<String, String>;

const KEYS: [&str; 4] = ["A", "B", "C_TOKEN", "D"];

/// Random numbers that depend only on a seed.
pub struct Dice(blake3::OutputReader);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof())
    }

    pub fn below(&mut self, limit: usize) -> usize {
        let mut byte = [0];
        self.0.fill(&mut byte);
        usize::from(byte[0]) % limit
    }
}

/// The seeds to run. `MODEL_SEEDS` overrides their number.
pub fn seeds(default_count: u64) -> std::ops::Range<u64> {
    0..std::env::var("MODEL_SEEDS").map_or(default_count, |count| count.parse().unwrap())
}

#[derive(Default)]
struct Model {
    file: Values,
    stage: BTreeMap<String, StagedEdit>,
    /// The changes that can still be undone, oldest first.
    changes: Vec<Change>,
    snapshots: Vec<Values>,
}

/// A staged edit of one key. `None` means that the key is not set.
struct StagedEdit {
    new: Option<String>,
    /// The value in the file when the edit was staged.
    base: Option<String>,
}

struct Change {
    before: Values,
    after: Values,
}

fn set_or_remove(values: &mut Values, key: &str, value: Option<&String>) {
    match value {
        Some(value) => values.insert(key.to_owned(), value.clone()),
        None => values.remove(key),
    };
}

impl Model {
    fn commit(&mut self, after: Values) {
        let before = std::mem::replace(&mut self.file, after);
        if before != self.file {
            self.changes.push(Change { before, after: self.file.clone() });
        }
    }

    /// Like `apply` and `undo` below, returns whether the real command should succeed.
    fn stage(&mut self, key: &str, value: Option<String>) -> bool {
        let base = self.file.get(key);
        let pending = self.stage.get(key).map(|edit| edit.new.as_ref());
        if value.is_none() && pending.unwrap_or(base).is_none() {
            return false;
        }
        if value.as_ref() == base {
            self.stage.remove(key);
        } else {
            self.stage.insert(key.to_owned(), StagedEdit { new: value, base: base.cloned() });
        }
        true
    }

    fn apply(&mut self) -> bool {
        let mut after = self.file.clone();
        for (key, edit) in &self.stage {
            let current = self.file.get(key).cloned();
            let has_conflict = current != edit.new && current != edit.base;
            if has_conflict {
                return false;
            }
            set_or_remove(&mut after, key, edit.new.as_ref());
        }
        self.stage.clear();
        self.commit(after);
        true
    }

    fn undo(&mut self) -> bool {
        let Some(Change { before, after }) = self.changes.pop() else { return false };
        for key in KEYS
            .into_iter()
            .filter(|key| self.file.get(*key) == after.get(*key))
            .collect::<Vec<_>>()
        {
            set_or_remove(&mut self.file, key, before.get(key));
        }
        true
    }
}

fn to_dotenv(values: &Values) -> String {
    values.iter().map(|(key, value)| format!("{key}={value}\n")).collect()
}

fn run_random_commands(seed: u64) {
    let project = Sandbox::new("");
    let mut model = Model::default();
    let mut history = String::new();
    let mut dice = Dice::new(seed);
    for _ in 0..80 {
        let key = KEYS[dice.below(KEYS.len())];
        let value = format!("v{}", dice.below(4));
        let (command, succeeds) = match dice.below(14) {
            0..=3 => (format!("git env set {key}={value}"), model.stage(key, Some(value))),
            4 => (format!("git env unset {key}"), model.stage(key, None)),
            5..=7 => ("git env apply".into(), model.apply()),
            8 | 9 => ("git env undo".into(), model.undo()),
            10 => {
                let line = if dice.below(3) > 0 { Some(&value) } else { None };
                set_or_remove(&mut model.file, key, line);
                let added =
                    line.map(|value| format!("echo {key}={value} >> new;")).unwrap_or_default();
                (format!("grep -v ^{key}= .env > new; {added} mv new .env"), true)
            }
            11 => {
                model.stage.clear();
                ("git env reset".into(), true)
            }
            12 if !model.snapshots.is_empty() => {
                let at = dice.below(model.snapshots.len());
                let bytes = project.read(".env");
                let after = model.snapshots[at].clone();
                history += &format!("git env snapshot restore s{at}\n");
                project.git_env(["snapshot", "restore", &format!("s{at}")]);
                // Restoring the same values in another order also counts as a change.
                if after == model.file && project.read(".env") != bytes {
                    model.changes.push(Change { before: after.clone(), after: after.clone() });
                }
                model.commit(after);
                ("true".into(), true)
            }
            _ => {
                model.snapshots.push(model.file.clone());
                (format!("git env snapshot create s{}", model.snapshots.len() - 1), true)
            }
        };
        history += &format!("{command}\n");
        let run = project.try_sh(&command);
        assert_eq!(run.code, i32::from(!succeeds), "seed {seed}:\n{history}{run}");
        let file = project.read(".env");
        let mut lines: Vec<_> = file.split_inclusive('\n').collect();
        lines.sort_unstable();
        assert_eq!(lines.concat(), to_dotenv(&model.file), "seed {seed}:\n{history}");
    }
    project.git_env(["log", "--verify"]);
    project.git(["fsck"]);
}

#[test]
fn the_files_match_the_model_after_random_commands() {
    seeds(6).for_each(run_random_commands);
}

#[test]
fn an_undo_does_not_repeat_a_line_that_was_put_back_by_hand() {
    let project = Sandbox::new("A=1\nB=1\nC=1\n");
    project.git_env(["unset", "A", "--apply"]);
    project.append(".env", "A=1\n");
    project.git_env(["undo"]);
    assert_eq!(project.read(".env"), "B=1\nC=1\nA=1\n");
}
