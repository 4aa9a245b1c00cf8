//! Prints the merge conflicts of encrypted files, for `status` and `diff`.

use super::render::table;
use super::style::{BOLD, DIM, PLAIN, RED, YELLOW};
use super::ui::Ui;
use crate::display::{comma_list, local_time, short_commit};
use crate::team::{ConflictDiff, FileConflict, SideValue};
use crate::wording::Wording;

pub fn summary(ui: &mut Ui, conflict: &FileConflict) {
    heading(ui, conflict);
    for key in &conflict.keys {
        ui.line(RED, format!("  in conflict: {key}"));
    }
    ending(ui, conflict);
}

pub fn diff(ui: &mut Ui, diff: &ConflictDiff) {
    heading(ui, &diff.summary);
    for key in &diff.sides {
        ui.line(RED, format!("  {}", key.variable));
        let rows = [side_row("--ours", &key.ours), side_row("--theirs", &key.theirs)];
        table(ui, "    ", [BOLD, DIM, PLAIN], rows);
    }
    ending(ui, &diff.summary);
}

fn heading(ui: &mut Ui, conflict: &FileConflict) {
    ui.line(BOLD, format!("Merge conflict in {}:", conflict.file));
    if !conflict.keys.is_empty() {
        ui.line(YELLOW, format!("  --ours is {}", conflict.ours.text()));
        ui.line(YELLOW, format!("  --theirs is {}", conflict.theirs.text()));
    }
}

fn ending(ui: &mut Ui, conflict: &FileConflict) {
    if !conflict.readers.is_empty() {
        ui.line(RED, format!("  readers in conflict: {}", comma_list(&conflict.readers)));
    }
    if conflict.has_different_encryption_keys {
        ui.line(RED, "  the sides have different encryption keys");
    }
    ui.line(PLAIN, format!("  Next: {}", conflict.next_step.text()));
}

fn side_row(flag: &str, side: &SideValue) -> [String; 3] {
    let origin = match (&side.commit, &side.author, side.timestamp) {
        (Some(commit), Some(author), Some(time)) => {
            format!("{} {author} {}", short_commit(commit), local_time(time))
        }
        _ => String::new(),
    };
    let value = match &side.value {
        Some(value) => value.to_string(),
        None if side.commit.is_some() => "(removed)".to_owned(),
        None => "(not set)".to_owned(),
    };
    [flag.to_owned(), origin, value]
}
