//! `git env status`: shows staged changes, manual edits, requests and services.

use crate::cli::style::{BOLD, GREEN, PLAIN, RED, Style, YELLOW};
use crate::cli::ui::{Exit, Render, Ui};
use crate::cli::{pull_notice, render, render_conflicts};
use crate::display::{comma_list, pluralize};
use crate::error::Result;
use crate::fs::TreePath;
use crate::project::{Change, Project, Selection};
use crate::query::{self, PullNotice, Status};
use crate::template::MissingKeys;
use crate::wording::Wording;

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection) -> Result<Exit> {
    let status = query::status(project, selection)?;
    let pulled = query::pulls_in_status(project, selection, &status.services);
    ui.report(&Report { status, pulled, directory: &project.repo().current_directory })
}

/// The pulls are not part of `Status`, because a pull counts as reported once they are looked up.
#[derive(serde::Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pulled: Option<PullNotice>,
    #[serde(skip)]
    directory: &'a TreePath,
}

impl Render for Report<'_> {
    fn render(&self, ui: &mut Ui) {
        self.status.render(ui);
        if let Some(pulled) = &self.pulled {
            pull_notice::print_sections(ui, pulled, self.directory);
        }
    }

    fn exit(&self) -> Exit {
        self.status.exit()
    }
}

impl Render for Status {
    fn render(&self, ui: &mut Ui) {
        print_environment(ui, self);
        for conflict in &self.conflicts {
            ui.line(PLAIN, "");
            render_conflicts::summary(ui, conflict);
        }
        print_changes(ui, self);
        print_requests(ui, self);
        super::key::print_access_requests(ui, &self.access_requests);
        print_packages(ui, self);
        if !self.services.is_empty() {
            print_heading(ui, "Services:");
            render::services(ui, "  ", &self.services);
        }
        self.problems.iter().for_each(|problem| ui.error(problem));
    }

    fn exit(&self) -> Exit {
        if self.problems.is_empty() { Exit::Done } else { Exit::Failed }
    }
}

fn print_heading(ui: &mut Ui, title: &str) {
    ui.line(PLAIN, "");
    ui.line(BOLD, title);
}

/// Prints the environment and its files, and warns about missing files, missing keys and
/// overridden values.
fn print_environment(ui: &mut Ui, status: &Status) {
    let packages = pluralize(status.packages.len(), "package");
    let files = match (status.files.is_empty(), status.packages.is_empty()) {
        (true, true) => "no files here".into(),
        (true, false) => packages,
        (false, true) => comma_list(&status.files),
        (false, false) => format!("{}, and {packages}", comma_list(&status.files)),
    };
    ui.line(PLAIN, format!("Environment {}: {files}", status.environment));
    if !status.found_files.is_empty() {
        ui.line(PLAIN, format!("Ignored config files: {}", short_list(&status.found_files)));
    }
    if !status.unparsed_files.is_empty() {
        let files = short_list(&status.unparsed_files);
        ui.line(YELLOW, format!("  with a syntax error, so some secrets may be missed: {files}"));
    }
    if !status.missing_files.is_empty() {
        let missing = comma_list(&status.missing_files);
        ui.line(
            YELLOW,
            format!("This work tree is missing {missing}, which the main work tree has"),
        );
    }
    if let Some(note) = MissingKeys::note(&status.missing_keys, false) {
        ui.line(YELLOW, note.text());
    }
    for local in &status.local_overrides {
        let remark = if local.is_equal { " (the two values are equal now)" } else { "" };
        let warning = format!(
            "{} in {} overrides the shared value in {}{remark}",
            local.variable, local.source, local.shared
        );
        ui.line(YELLOW, warning);
    }
}

/// The first of the `files`, and the number of the others.
fn short_list(files: &[TreePath]) -> String {
    const MAX_LISTED: usize = 8;
    match files.split_at_checked(MAX_LISTED) {
        Some((listed, others)) if !others.is_empty() => {
            format!("{}, and {} more", comma_list(listed), others.len())
        }
        _ => comma_list(files),
    }
}

/// Prints each package with the number of its variables, and its files.
fn print_packages(ui: &mut Ui, status: &Status) {
    if status.packages.is_empty() {
        return;
    }
    print_heading(ui, "Packages (`git env list` shows their variables):");
    let rows = status.packages.iter().map(|it| {
        let count = match it.package.problem {
            Some(_) => "cannot be read".into(),
            None if it.variable_count == 0 => "no variables of its own".into(),
            None => pluralize(it.variable_count, "variable"),
        };
        let files = it.package.files.iter().map(|file| file.relative_to(&it.package.dir));
        [render::package_name(&it.package), count, comma_list(files)]
    });
    render::table(ui, "  ", [BOLD, PLAIN, PLAIN], rows);
}

/// Prints the staged changes, the manual edits and the temporary overrides.
fn print_changes(ui: &mut Ui, status: &Status) {
    let mut section = |title: &str, style: Style, changes: &[Change]| {
        if !changes.is_empty() {
            print_heading(ui, title);
            render::changes(ui, style, changes);
        }
    };
    section(
        "Staged (`git env apply` writes it, `git env reset` discards it):",
        GREEN,
        &status.staged,
    );
    section("Edited manually (`git env restore` reverts the last edit):", RED, &status.hand_edits);
    section("Temporary (`git env reset --temporary` discards it):", YELLOW, &status.temporary);

    if status.staged.is_empty()
        && status.hand_edits.is_empty()
        && status.problems.is_empty()
        && status.conflicts.is_empty()
    {
        let comparison = match &status.snapshot {
            Some(id) => format!("the files match snapshot {id}"),
            None => "no manual edits".into(),
        };
        ui.line(PLAIN, format!("Nothing staged; {comparison}"));
    }
}

/// Prints the values that coding agents have asked the user to provide.
fn print_requests(ui: &mut Ui, status: &Status) {
    if status.requests.is_empty() {
        return;
    }
    print_heading(
        ui,
        "Requested values (provide with `git env set NAME --apply`, decline with \
         `git env reset NAME`):",
    );
    let rows = status.requests.iter().map(|request| {
        let mut origin = format!("by {}", request.author);
        if !request.dir.as_str().is_empty() {
            origin += &format!(", in {}", request.dir);
        }
        [request.name.clone(), origin, request.reason.to_string()]
    });
    render::table(ui, "  ", [BOLD, YELLOW, PLAIN], rows);
}
