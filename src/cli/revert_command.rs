//! Writes the shell command that reverts the culprits of a bisect. It never contains a value.

use crate::fs::TreePath;
use crate::history::{BisectOutcome, Culprit, Revert};
use crate::shell::shell_word;
use crate::transaction::Options;

pub struct RevertCommand<'a> {
    pub outcome: &'a BisectOutcome,
    /// The revert needs the same overrides of safety checks as the bisect.
    pub options: Options,
    /// The directory that the user is in.
    pub directory: &'a TreePath,
}

impl RevertCommand<'_> {
    /// Returns `None` if there is no culprit.
    pub fn text(&self) -> Option<String> {
        let has_same_command = |a: &Culprit, b: &Culprit| {
            matches!((&a.revert, &b.revert), (Revert::Key, Revert::Key))
                && a.item.file == b.item.file
        };
        let groups: Vec<_> = self.outcome.culprits.chunk_by(has_same_command).collect();
        let mut commands = Vec::new();
        for (index, group) in groups.iter().enumerate() {
            // A restart while the config is still broken would fail, and roll the revert back.
            let restarts = index + 1 == groups.len() && self.outcome.revert_fixes != Some(false);
            commands.push(self.command(group, restarts));
        }
        (!commands.is_empty()).then(|| commands.join(" && "))
    }

    fn command(&self, group: &[Culprit], restarts: bool) -> String {
        let file = group[0].item.file.as_ref().map(|file| self.path(file));
        let mut command = match &group[0].revert {
            Revert::DeleteFile => return format!("rm {}", file.unwrap_or_default()),
            Revert::UseEnvironment(name) => format!("git env use {}", shell_word(name)),
            Revert::File { is_in_snapshot } => {
                format!("{} -f {}", self.restore(*is_in_snapshot), file.unwrap_or_default())
            }
            Revert::Key => {
                let place = file.map_or("--temporary".into(), |file| format!("-f {file}"));
                let keys = group.iter().filter_map(|culprit| culprit.item.variable.as_ref());
                let keys: Vec<_> = keys.map(|key| format!("--key {}", shell_word(key))).collect();
                format!("{} {place} {}", self.restore(true), keys.join(" "))
            }
        };
        let flags = [
            (self.options.allow_read_only, " --allow read-only"),
            (self.options.allow_tracked, " --allow tracked"),
            (!restarts, " --no-restart"),
        ];
        command.extend(flags.iter().filter(|(is_needed, _)| *is_needed).map(|(_, flag)| *flag));
        command
    }

    fn restore(&self, may_use_snapshot: bool) -> String {
        let good = &self.outcome.good;
        match &good.snapshot {
            Some(id) if may_use_snapshot => format!("git env restore {}", shell_word(id)),
            _ => format!("git env restore --at {}", good.timestamp),
        }
    }

    fn path(&self, file: &TreePath) -> String {
        let path = file.relative_to(self.directory);
        shell_word(if path.starts_with('-') { format!("./{path}") } else { path })
    }
}
