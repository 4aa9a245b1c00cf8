//! Random commands and hand edits, held against a model that is a few maps.

use std::collections::BTreeMap;

use crate::sandbox::Sandbox;

type Values = BTreeMap<String, String>;

const KEYS: [&str; 4] = ["A", "B", "C_TOKEN", "D"];

#[derive(Default)]
struct Model {
    file: Values,
    /// What each key is to become, and what it was when that was staged.
    stage: BTreeMap<String, [Option<String>; 2]>,
    /// Before and after each change that can still be undone.
    changes: Vec<[Values; 2]>,
    snapshots: Vec<Values>,
}

fn put(values: &mut Values, key: &str, value: Option<&String>) {
    match value {
        Some(value) => values.insert(key.to_owned(), value.clone()),
        None => values.remove(key),
    };
}

impl Model {
    fn commit(&mut self, after: Values) {
        let before = std::mem::replace(&mut self.file, after);
        self.changes.extend((before != self.file).then(|| [before, self.file.clone()]));
    }

    /// Each of these says whether the command is to succeed.
    fn stage(&mut self, key: &str, value: Option<String>) -> bool {
        let (base, pending) =
            (self.file.get(key), self.stage.get(key).map(|[staged, _]| staged.as_ref()));
        if value.is_none() && pending.unwrap_or(base).is_none() {
            return false;
        }
        match value.as_ref() == base {
            true => self.stage.remove(key),
            false => self.stage.insert(key.to_owned(), [value, base.cloned()]),
        };
        true
    }

    fn apply(&mut self) -> bool {
        let fits = |(key, sides): (&String, &[Option<String>; 2])| {
            sides.contains(&self.file.get(key).cloned())
        };
        if !self.stage.iter().all(fits) {
            return false;
        }
        let mut after = self.file.clone();
        std::mem::take(&mut self.stage)
            .iter()
            .for_each(|(key, [value, _])| put(&mut after, key, value.as_ref()));
        self.commit(after);
        true
    }

    fn undo(&mut self) -> bool {
        let Some([before, after]) = self.changes.pop() else { return false };
        for key in KEYS
            .into_iter()
            .filter(|key| self.file.get(*key) == after.get(*key))
            .collect::<Vec<_>>()
        {
            put(&mut self.file, key, before.get(key));
        }
        true
    }
}

fn text(values: &Values) -> String {
    values.iter().map(|(key, value)| format!("{key}={value}\n")).collect()
}

fn play(seed: u64) {
    let (project, mut model, mut story) = (Sandbox::new(""), Model::default(), String::new());
    let mut dice = blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof();
    let mut below = |limit: usize| {
        let mut byte = [0];
        dice.fill(&mut byte);
        usize::from(byte[0]) % limit
    };
    for _ in 0..80 {
        let (key, value) = (KEYS[below(KEYS.len())], format!("v{}", below(4)));
        let (command, succeeds) = match below(14) {
            0..=3 => (format!("git env set {key}={value}"), model.stage(key, Some(value))),
            4 => (format!("git env unset {key}"), model.stage(key, None)),
            5..=7 => ("git env apply".into(), model.apply()),
            8 | 9 => ("git env undo".into(), model.undo()),
            10 => {
                let line = Some(&value).filter(|_| below(3) > 0);
                put(&mut model.file, key, line);
                let added =
                    line.map(|value| format!("echo {key}={value} >> new;")).unwrap_or_default();
                (format!("grep -v ^{key}= .env > new; {added} mv new .env"), true)
            }
            11 => {
                model.stage.clear();
                ("git env reset".into(), true)
            }
            12 if !model.snapshots.is_empty() => {
                let at = below(model.snapshots.len());
                let (bytes, after) = (project.read(".env"), model.snapshots[at].clone());
                story += &format!("git env snapshot restore s{at}\n");
                project.ok(&format!("git env snapshot restore s{at}"));
                // The same values in another order are a change too.
                model.changes.extend(
                    (after == model.file && project.read(".env") != bytes)
                        .then(|| [after.clone(), after.clone()]),
                );
                model.commit(after);
                ("true".into(), true)
            }
            _ => {
                model.snapshots.push(model.file.clone());
                (format!("git env snapshot create s{}", model.snapshots.len() - 1), true)
            }
        };
        story += &format!("{command}\n");
        let run = project.sh(&command);
        assert_eq!(run.code, i32::from(!succeeds), "seed {seed}:\n{story}{}", run.all());
        let file = project.read(".env");
        let mut lines: Vec<_> = file.split_inclusive('\n').collect();
        lines.sort_unstable();
        assert_eq!(lines.concat(), text(&model.file), "seed {seed}:\n{story}");
    }
    project.ok("git env log --verify && git fsck");
}

#[test]
fn the_files_follow_the_model() {
    let seeds = std::env::var("MODEL_SEEDS").map_or(6, |count| count.parse().unwrap());
    (0..seeds).for_each(play);
}

#[test]
fn an_undo_does_not_repeat_a_line_that_was_put_back_by_hand() {
    let project = Sandbox::new("A=1\nB=1\nC=1\n");
    project.ok("git env unset A --apply && echo A=1 >> .env && git env undo");
    assert_eq!(project.read(".env"), "B=1\nC=1\nA=1\n");
}
