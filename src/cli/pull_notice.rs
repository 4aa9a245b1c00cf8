//! Prints what a pull changed: on stderr after the pull, and as a section of `status`.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};

use super::style::{BOLD, CYAN, PLAIN, RED, YELLOW};
use super::ui::Ui;
use crate::display::{comma_list, local_time, short_commit};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::query::{self, Occasion, PullNotice};
use crate::shell::shell_word;
use crate::store::{CommitLabel, PulledFile, Reversal, ReversalKind};

/// After a pull, `status` has the warnings past this number.
const MAX_WARNINGS: usize = 8;

/// Tells the user about the pulls that no hook or command has reported.
pub fn announce(ui: &mut Ui, project: &Project, selection: &Selection) {
    if let Some(notice) = query::pull_notice(project, selection, Occasion::Command) {
        print(ui, &notice, &|file| file.relative_to(&project.repo().current_directory));
    }
}

/// Like `announce`, for a command that scripts call. A script may discard stderr, so the notice
/// waits for a command that a person sees.
pub fn announce_on_terminal(ui: &mut Ui, project: &Project, selection: &Selection) {
    if project.store.has_unreported_pull() && io::stderr().is_terminal() {
        announce(ui, project, selection);
    }
}

/// Prints the notice on stderr. `locate` gives the path of a file for a command.
pub fn print(ui: &mut Ui, notice: &PullNotice, locate: &dyn Fn(&TreePath) -> String) {
    for file in &notice.files {
        ui.say_labeled(YELLOW, "note", format!("the pull changed {}", describe_file(file)));
    }
    for remark in remarks(notice) {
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
    let mut lines: Vec<_> = notice.files.iter().map(describe_file).collect();
    lines.extend(remarks(notice));
    if !lines.is_empty() {
        ui.line(PLAIN, "");
        ui.line(BOLD, "Pulled:");
        lines.iter().for_each(|line| ui.line(PLAIN, format!("  {line}")));
    }
    if !notice.reversals.is_empty() {
        ui.line(PLAIN, "");
        ui.line(BOLD, "Deleted or put back by a pull:");
    }
    for (warning, hint) in warnings(notice, &|file| file.relative_to(directory)) {
        ui.line(RED, format!("  {warning}"));
        ui.line(CYAN, format!("    {hint}"));
    }
}

fn describe_file(file: &PulledFile) -> String {
    let lists = [
        ("added", &file.added),
        ("changed", &file.changed),
        ("removed", &file.removed),
        ("readers added:", &file.readers_added),
        ("readers changed:", &file.readers_changed),
        ("readers removed:", &file.readers_removed),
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

fn remarks(notice: &PullNotice) -> Vec<String> {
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
    hiding.chain(unchecked).collect()
}

/// A warning and a hint for each group of lines that one commit changed in the same way.
fn warnings(notice: &PullNotice, locate: &dyn Fn(&TreePath) -> String) -> Vec<(String, String)> {
    let mut groups = BTreeMap::<_, (&Reversal, Vec<&str>)>::new();
    for reversal @ Reversal { file, kind, commit, replaced_by, restore_from, .. } in
        &notice.reversals
    {
        let group = groups.entry((file, kind, commit, replaced_by, restore_from));
        group.or_insert((reversal, Vec::new())).1.extend(reversal.name.as_deref());
    }
    let describe = |(reversal, names): (&Reversal, Vec<&str>)| {
        let path = shell_word(locate(&reversal.file));
        (describe_reversal(reversal, &names), describe_remedy(reversal, &names, &path))
    };
    groups.into_values().map(describe).collect()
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
    };
    let mut text = format!("{} {change}", describe_commit(&reversal.commit));
    if let Some(commit) = &reversal.replaced_by {
        text += &format!(", which {} had replaced", describe_commit(commit));
    }
    text
}

fn describe_remedy(reversal: &Reversal, names: &[&str], path: &str) -> String {
    // Seven digits are few enough for somebody to push another commit that starts with them.
    let source = reversal.restore_from.as_deref().map(|id| id.get(..16).unwrap_or(id));
    let words = |prefix: &str| {
        String::from_iter(names.iter().map(|name| format!(" {prefix}{}", shell_word(name))))
    };
    let command = match (reversal.kind, source) {
        (ReversalKind::ReaderDeleted, _) => {
            return format!(
                "to end their access, run `git env key rotate -f {path}`; to keep it, add them again \
                 with `git env key add`"
            );
        }
        (ReversalKind::FilePutBack | ReversalKind::FileDeleted, Some(commit)) => {
            format!("git restore --source {commit} -- {path}")
        }
        (_, Some(commit)) => {
            format!("git env restore --commit {commit} -f {path}{}", words("--key "))
        }
        (_, None) => format!("git env unset -f {path}{} --apply", words("")),
    };
    format!(
        "anyone who can push can do that, even without access; if it was not intended, run `{command}`"
    )
}
