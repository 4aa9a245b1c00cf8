//! Prints what a pull changed: on stderr after the pull, and as a section of `status`.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};

use super::style::{BOLD, CYAN, PLAIN, RED, YELLOW};
use super::ui::Ui;
use crate::display::{comma_list, local_time, short_commit};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::query::{self, Occasion, PullNotice, RemainingAccess};
use crate::shell::shell_word;
use crate::store::{CommitLabel, PulledFile, Reversal, ReversalKind};

/// After a pull, `status` has the warnings past this number.
const MAX_WARNINGS: usize = 8;

/// Tells the user about the pulls that no hook or command has reported. A program reads the
/// output of `--json`, so the notice then needs a terminal.
pub fn announce(ui: &mut Ui, project: &Project, selection: &Selection) {
    if ui.is_json() && !io::stderr().is_terminal() {
        return;
    }
    if let Some(notice) = query::pull_notice(project, selection, Occasion::Command) {
        print(ui, &notice, &|file| file.relative_to(&project.repo().current_directory));
    }
}

/// Like `announce`, for a command that scripts call. A script may discard stderr, so the notice
/// waits for a command that a person sees.
pub fn announce_on_terminal(ui: &mut Ui, project: &Project, selection: &Selection) {
    if io::stderr().is_terminal() {
        announce(ui, project, selection);
    }
}

/// Prints the notice on stderr. `locate` gives the path of a file for a command.
pub fn print(ui: &mut Ui, notice: &PullNotice, locate: &dyn Fn(&TreePath) -> String) {
    for file in &notice.files {
        ui.say_labeled(YELLOW, "note", format!("incoming commits changed {}", describe_file(file)));
    }
    for remark in remarks(notice, locate) {
        ui.say_labeled(YELLOW, "note", remark);
    }
    if !notice.stale_services.is_empty() {
        let names = &notice.stale_services;
        let (verb, them) = if names.len() == 1 { ("uses", "it") } else { ("use", "them") };
        let arguments = Vec::from_iter(names.iter().map(shell_word)).join(" ");
        ui.hint(format!(
            "{} still {verb} old values; restart {them} with `git env service restart {arguments}`",
            comma_list(names)
        ));
    }
    if notice.needs_keychain {
        ui.hint("to compare the values and the running services, run `git env status`, which may open the keychain");
    }
    for access in &notice.remaining_access {
        let (warning, hint) = describe_remaining_access(access, locate);
        ui.say_labeled(RED, "warning", warning);
        ui.hint(hint);
    }
    let warnings = warnings(notice, locate);
    for (warning, hint) in warnings.iter().take(MAX_WARNINGS) {
        ui.say_labeled(RED, "warning", warning);
        ui.hint(hint);
    }
    if warnings.len() > MAX_WARNINGS {
        let count = warnings.len() - MAX_WARNINGS;
        ui.say_labeled(RED, "warning", format!("`git env status` shows {count} more like these"));
    }
}

/// Prints the sections of `status`, which has its own section for the services.
pub fn print_sections(ui: &mut Ui, notice: &PullNotice, directory: &TreePath) {
    let locate = |file: &TreePath| file.relative_to(directory);
    let mut lines: Vec<_> = notice.files.iter().map(describe_file).collect();
    lines.extend(remarks(notice, &locate));
    if !lines.is_empty() {
        let since = notice.since.map(|time| format!(" since {}", local_time(time)));
        ui.line(PLAIN, "");
        ui.line(BOLD, format!("Changed by incoming commits{}:", since.unwrap_or_default()));
        lines.iter().for_each(|line| ui.line(PLAIN, format!("  {line}")));
    }
    let remaining = notice.remaining_access.iter().map(|it| describe_remaining_access(it, &locate));
    let sections = [
        ("Deleted or put back by incoming commits:", warnings(notice, &locate)),
        ("Removed readers who still have access:", remaining.collect()),
    ];
    for (title, warnings) in sections.iter().filter(|(_, warnings)| !warnings.is_empty()) {
        ui.line(PLAIN, "");
        ui.line(BOLD, title);
        for (warning, hint) in warnings {
            ui.line(RED, format!("  {warning}"));
            ui.line(CYAN, format!("    {hint}"));
        }
    }
}

fn describe_remaining_access(
    RemainingAccess { name, file, removed_from }: &RemainingAccess,
    locate: &dyn Fn(&TreePath) -> String,
) -> (String, String) {
    let command =
        format!("git env key remove {} -f {}", shell_word(name), shell_word(locate(file)));
    (
        format!("{name} was removed from {removed_from}, but can still read {file}"),
        format!("to end that access too, run `{command}`"),
    )
}

fn describe_file(file: &PulledFile) -> String {
    let lists = [
        ("added", &file.added),
        ("changed", &file.changed),
        ("removed", &file.removed),
        ("readers added:", &file.readers_added),
        ("readers changed:", &file.readers_changed),
        ("readers removed:", &file.readers_removed),
        ("listed without access:", &file.readers_without_access),
    ];
    let listed = lists.iter().filter(|(_, names)| !names.is_empty());
    let mut parts: Vec<_> =
        listed.map(|(label, names)| format!("{label} {}", comma_list(*names))).collect();
    if file.values_unknown {
        parts.push(
            "another encryption key (without both keys, git env cannot tell whether values changed)"
                .into(),
        );
    } else if file.rotated {
        parts.push("another encryption key".into());
    }
    if parts.is_empty() {
        parts.push("its keys cannot be compared".into());
    }
    format!("{}: {}", file.file, parts.join("; "))
}

fn remarks(notice: &PullNotice, locate: &dyn Fn(&TreePath) -> String) -> Vec<String> {
    let mut hidden = BTreeMap::<_, Vec<_>>::new();
    for local in &notice.hiding {
        hidden
            .entry(&local.shared)
            .or_default()
            .push(format!("{} ({})", local.variable, local.source));
    }
    let hiding = hidden.iter().map(|(shared, names)| {
        format!("your local values hide the changes in {shared} for {}", comma_list(names))
    });
    let unchecked = notice.partly_checked.iter().map(|file| {
        format!("not every pulled version of {file} could be read, so a value that was put back may be missed")
    });
    let without_access = notice.files.iter().flat_map(|file| {
        file.readers_without_access.iter().map(move |name| {
            let path = shell_word(locate(&file.file));
            format!(
                "the line of {name} gives no access; if {name} should be a reader, run \
                 `git env key add {} -f {path}` again",
                shell_word(name)
            )
        })
    });
    // No command is offered: if this is a repair, taking it back would bring a leaked value back.
    let restored = group(&notice.restored).map(|(reversal, names)| {
        let change = describe_reversal(reversal, &names);
        format!("{change}; a repair does that, but so can anyone who can push")
    });
    hiding.chain(unchecked).chain(without_access).chain(restored).collect()
}

/// Groups the lines that one commit changed in the same way.
fn group(reversals: &[Reversal]) -> impl Iterator<Item = (&Reversal, Vec<&str>)> {
    let mut groups = BTreeMap::<_, (&Reversal, Vec<&str>)>::new();
    for reversal @ Reversal { file, kind, commit, replaced_by, restore_from, .. } in reversals {
        let group = groups.entry((file, kind, commit, replaced_by, restore_from));
        group.or_insert((reversal, Vec::new())).1.extend(reversal.name.as_deref());
    }
    groups.into_values()
}

/// A warning and a hint for each group of reversals.
fn warnings(notice: &PullNotice, locate: &dyn Fn(&TreePath) -> String) -> Vec<(String, String)> {
    let describe = |(reversal, names): (&Reversal, Vec<&str>)| {
        let path = shell_word(locate(&reversal.file));
        (describe_reversal(reversal, &names), describe_remedy(reversal, &names, &path))
    };
    group(&notice.reversals).map(describe).collect()
}

fn describe_commit(CommitLabel { id, author, timestamp }: &CommitLabel) -> String {
    format!("commit {} ({author}, {})", short_commit(id), local_time(*timestamp))
}

fn describe_reversal(reversal: &Reversal, names: &[&str]) -> String {
    let (file, names) = (&reversal.file, comma_list(names));
    let change = match reversal.kind {
        ReversalKind::ValuePutBack => format!("put {names} in {file} back to an earlier value"),
        ReversalKind::ValueDeleted => format!("deleted {names} from {file}"),
        ReversalKind::ReaderDeleted => {
            format!("deleted {names} from the readers of {file}, but kept the key that they have")
        }
        ReversalKind::FilePutBack => format!("put {file} back to an earlier encryption key"),
        ReversalKind::FileDeleted => format!("deleted {file}"),
        ReversalKind::ValueRestored => format!("gave {names} in {file} the newest value again"),
        ReversalKind::FileRestored => format!("gave {file} its newest encryption key again"),
    };
    let mut text = format!("{} {change}", describe_commit(&reversal.commit));
    if let Some(commit) = &reversal.replaced_by {
        let verb = if reversal.kind == ReversalKind::ValueRestored {
            "deleted or replaced"
        } else {
            "replaced"
        };
        text += &format!(", which {} had {verb}", describe_commit(commit));
    }
    text
}

fn describe_remedy(reversal: &Reversal, names: &[&str], path: &str) -> String {
    // Seven digits are few enough for somebody to push another commit that starts with them.
    let Some(commit) = reversal.restore_from.as_deref().map(|id| id.get(..16).unwrap_or(id)) else {
        // Only a deleted reader has nothing to restore.
        return format!(
            "to end their access, run `git env key rotate -f {path}`; to keep it, add them again \
             with `git env key add`"
        );
    };
    let command = if names.is_empty() {
        format!("git restore --source {commit} -- {path}")
    } else {
        let keys =
            String::from_iter(names.iter().map(|name| format!(" --key {}", shell_word(name))));
        format!("git env restore --commit {commit} -f {path}{keys}")
    };
    format!(
        "anyone who can push can do that, even without access; if it was not intended, run `{command}`"
    )
}
