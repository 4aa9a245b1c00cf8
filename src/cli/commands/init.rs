//! `git env init`

use crate::cli::render::{self, Render};
use crate::cli::ui::{BOLD, DIM, Exit, GREEN, PLAIN, Ui, YELLOW};
use crate::error::Result;
use crate::init::{self, Conclusion, FoundVariable, Initialised};
use crate::workspace::Workspace;

/// More optional variables than this are only counted.
const MOST_OPTIONAL: usize = 20;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env init && git env service start")]
pub struct Args {
    /// Show the conclusions and the settings, and write nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

pub fn run(ui: &mut Ui, workspace: &mut Workspace, args: Args) -> Result<Exit> {
    ui.skip_diff();
    let outcome = init::init(workspace, args.dry_run, ui)?;
    ui.report(&outcome)
}

fn variables(ui: &mut Ui, all: &[FoundVariable]) {
    let (mut shown, optional): (Vec<_>, Vec<_>) =
        all.iter().partition(|variable| variable.required);
    shown.extend(optional.iter().take(MOST_OPTIONAL));
    let row = |FoundVariable { name, required, is_secret, default, source }: &FoundVariable| {
        let default = default.as_ref().map(|value| {
            format!(
                ", default {}",
                if value.as_str().is_empty() { "empty" } else { value.as_str() }
            )
        });
        let traits = [
            if *required { "required" } else { "optional" },
            if *is_secret { ", secret" } else { "" },
            &default.unwrap_or_default(),
        ];
        [name.clone(), traits.concat(), source.clone()]
    };
    render::table(ui, "  ", [PLAIN, PLAIN, DIM], &shown.into_iter().map(row).collect::<Vec<_>>());
    if let Some(more) = optional.len().checked_sub(MOST_OPTIONAL).filter(|more| *more > 0) {
        ui.line(DIM, format!("  and {more} more optional ones, which --json lists"));
    }
}

impl Render for Initialised {
    fn render(&self, ui: &mut Ui) {
        for package in self.conclusions.chunk_by(|a, b| a.dir == b.dir) {
            ui.line(
                BOLD,
                if package[0].dir == "." {
                    "Project".into()
                } else {
                    format!("Package {}", package[0].dir)
                },
            );
            let row = |found: &Conclusion| {
                [found.subject.replace('_', " "), found.value.to_string(), found.source.clone()]
            };
            render::table(
                ui,
                "  ",
                [PLAIN, BOLD, DIM],
                &package.iter().map(row).collect::<Vec<_>>(),
            );
        }
        if !self.variables.is_empty() {
            ui.line(BOLD, "Variables");
            variables(ui, &self.variables);
        }
        if self.dry_run && !self.settings.as_str().is_empty() {
            ui.line(BOLD, "Settings");
            self.settings
                .lines()
                .iter()
                .for_each(|line| ui.line(GREEN, format!("  {line}").trim_end()));
        }
        let blanks =
            self.blanks.iter().map(|blank| format!("{} in {}", blank.variable, blank.file));
        for (title, style, lines) in [
            (
                "Assumed",
                PLAIN,
                self.assumptions.iter().map(ToString::to_string).collect::<Vec<_>>(),
            ),
            ("Blank (`git env set KEY` gives one a value)", YELLOW, blanks.collect()),
            ("To do", YELLOW, self.todos.iter().map(ToString::to_string).collect()),
        ] {
            lines.first().inspect(|_| ui.line(BOLD, title));
            lines.iter().for_each(|line| ui.line(style, format!("  {line}")));
        }
        for step in &self.steps {
            let (will, did) = match step.action {
                "create" => ("create", "created"),
                "hook" => ("install", "installed"),
                "snapshot" => ("take", "took"),
                _ => ("write", "wrote"),
            };
            ui.say(if self.dry_run {
                format!("would {will} {}", step.description)
            } else {
                format!("{did} {}", step.description)
            });
        }
        if self.steps.is_empty() {
            ui.say("all is set up already, and nothing was changed");
        }
        if !self.dry_run && !self.services.is_empty() {
            ui.hint(format!(
                "`git env service start` starts {}",
                crate::notes::listed(&self.services)
            ));
        }
    }
}
