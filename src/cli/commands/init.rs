//! `git env init`: sets up a project, and shows what was detected.

use std::collections::BTreeMap;

use crate::cli::render;
use crate::cli::style::{BOLD, DIM, GREEN, PLAIN, Style, YELLOW};
use crate::cli::ui::{Exit, Render, Ui};
use crate::config::SETTINGS_FILE;
use crate::display::{comma_list, pluralize};
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::setup::init::{
    self, DetectedFact, DropGuessesOutcome, FoundVariable, GuessKind, InitOutcome,
};
use crate::template::BlankVariable;

/// The number of optional variables that are listed. The rest are only counted.
const MAX_OPTIONAL_LISTED: usize = 20;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git env init && git env service start\n  git env init --drop-guesses --dry-run"
)]
pub struct Args {
    /// Show what was detected and the settings that would be written, without writing them
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Only remove the `required` rules and the duplicate services that an earlier init guessed
    #[arg(long)]
    drop_guesses: bool,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    ui.skip_diff();
    if args.drop_guesses {
        let outcome = init::drop_guesses(project, args.dry_run, ui)?;
        return ui.report(&outcome);
    }
    let outcome = init::init(project, selection, args.dry_run, ui)?;
    ui.report(&outcome)
}

impl Render for InitOutcome {
    fn render(&self, ui: &mut Ui) {
        print_detected_facts(ui, &self.conclusions);
        print_variables(ui, &self.variables);
        if self.dry_run && !self.settings.as_str().is_empty() {
            ui.line(BOLD, "Settings");
            for line in self.settings.lines() {
                ui.line(GREEN, format!("  {line}").trim_end());
            }
        }
        print_section(ui, "Assumed", PLAIN, &self.assumptions);
        let title = "Empty or a placeholder (set a value with `git env set KEY`)";
        print_section(ui, title, YELLOW, &blank_lines(&self.blanks));
        print_section(ui, "To do", YELLOW, &self.todos);

        for step in &self.steps {
            let (planned, done) = match step.action {
                "create" => ("would create", "created"),
                "hook" => ("would install", "installed"),
                "snapshot" => ("would take", "took"),
                _ => ("would write", "wrote"),
            };
            let verb = if self.dry_run { planned } else { done };
            ui.say(format!("{verb} {}", step.description));
        }
        if self.steps.is_empty() {
            ui.say("everything is already set up; nothing was changed");
        }
        if !self.dry_run && !self.services.is_empty() {
            ui.hint(format!("`git env service start` starts {}", comma_list(&self.services)));
        }
    }
}

impl Render for DropGuessesOutcome {
    fn render(&self, ui: &mut Ui) {
        if self.dropped.is_empty() {
            ui.say("no guess of an earlier init was found; nothing was changed");
            return;
        }
        let rows = self.dropped.iter().map(|guess| {
            let part = match guess.kind {
                GuessKind::Rule => "the rule",
                GuessKind::Required => "`required` in the rule",
                GuessKind::Service => "the duplicate service",
                GuessKind::DependsOn => "duplicates in `depends_on`",
            };
            [guess.name.clone(), part.into(), guess.source.clone().unwrap_or_default()]
        });
        render::table(ui, "", [BOLD, PLAIN, DIM], rows);
        let count = pluralize(self.dropped.len(), "guessed setting");
        ui.say(if self.dry_run {
            format!("would drop {count} from {SETTINGS_FILE}")
        } else {
            format!("dropped {count} from {SETTINGS_FILE}; the old file is backed up")
        });
    }
}

/// Prints one table for each package, with the source of each fact.
fn print_detected_facts(ui: &mut Ui, facts: &[DetectedFact]) {
    let row = |fact: &DetectedFact| {
        [fact.subject.replace('_', " "), fact.value.to_string(), fact.source.clone()]
    };
    for package in facts.chunk_by(|first, second| first.dir == second.dir) {
        let directory = &package[0].dir;
        let title =
            if directory == "." { "Project".into() } else { format!("Package {directory}") };
        ui.line(BOLD, title);
        render::table(ui, "  ", [PLAIN, BOLD, DIM], package.iter().map(row));
    }
}

fn print_variables(ui: &mut Ui, variables: &[FoundVariable]) {
    if variables.is_empty() {
        return;
    }
    ui.line(BOLD, "Variables");
    let (required, optional): (Vec<_>, Vec<_>) =
        variables.iter().partition(|variable| variable.required);
    let unlisted = optional.len().saturating_sub(MAX_OPTIONAL_LISTED);
    let listed = required.into_iter().chain(optional.into_iter().take(MAX_OPTIONAL_LISTED));
    render::table(ui, "  ", [PLAIN, PLAIN, DIM], listed.map(variable_row));
    if unlisted > 0 {
        ui.line(DIM, format!("  and {unlisted} more optional variables; use --json to list all"));
    }
}

fn variable_row(variable: &FoundVariable) -> [String; 3] {
    let mut details = String::from(if variable.required { "required" } else { "optional" });
    if variable.is_secret {
        details += ", secret";
    }
    if let Some(default) = &variable.default {
        details += ", default ";
        details += if default.as_str().is_empty() { "empty" } else { default.as_str() };
    }
    [variable.name.clone(), details, variable.source.clone()]
}

/// One line for each required variable, and one for the other variables of each file.
fn blank_lines(blanks: &[BlankVariable]) -> Vec<String> {
    let mut lines = Vec::new();
    let mut optional_counts = BTreeMap::<_, usize>::new();
    for BlankVariable { file, variable, required } in blanks {
        if *required {
            lines.push(format!("{variable} in {file}"));
        } else {
            *optional_counts.entry(file).or_default() += 1;
        }
    }
    for (file, count) in optional_counts {
        lines.push(format!("{} in {file}", pluralize(count, "optional variable")));
    }
    lines
}

/// Prints a title and indented lines, or nothing if there are no lines.
fn print_section(ui: &mut Ui, title: &str, style: Style, lines: &[impl std::fmt::Display]) {
    if lines.is_empty() {
        return;
    }
    ui.line(BOLD, title);
    for line in lines {
        ui.line(style, format!("  {line}"));
    }
}
