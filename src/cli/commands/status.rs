//! `git env status`

use crate::cli::render::{self, Render};
use crate::cli::ui::{BOLD, Exit, GREEN, PLAIN, RED, Ui, YELLOW};
use crate::error::Result;
use crate::notes::listed;
use crate::query::{self, Status};
use crate::workspace::Workspace;

pub fn run(ui: &mut Ui, workspace: &Workspace) -> Result<Exit> {
    ui.report(&query::status(workspace)?)
}

impl Render for Status {
    fn render(&self, ui: &mut Ui) {
        let files =
            if self.files.is_empty() { "no files here".into() } else { listed(&self.files) };
        ui.line(PLAIN, format!("Environment {}: {files}", self.environment));
        if !self.lacking.is_empty() {
            ui.line(
                YELLOW,
                format!("This work tree lacks {}, which the main one has", listed(&self.lacking)),
            );
        }
        for hiding in &self.hiding {
            let equal = if hiding.is_equal { ", which is the same for now" } else { "" };
            ui.line(
                YELLOW,
                format!(
                    "{} in {} hides the shared value in {}{equal}",
                    hiding.variable, hiding.source, hiding.shared
                ),
            );
        }
        let since = self.snapshot.as_deref().unwrap_or_default();
        for (title, style, changes) in [
            (
                "Staged (`git env apply` writes it, `git env reset` drops it):".into(),
                GREEN,
                &self.staged,
            ),
            (format!("Changed by hand since {since}:"), RED, &self.hand_edits),
            ("Temporary (`git env reset --temporary` drops it):".into(), YELLOW, &self.temporary),
        ] {
            if !changes.is_empty() {
                ui.line(PLAIN, "");
                ui.line(BOLD, title);
                render::changes(ui, style, changes);
            }
        }
        if self.staged.is_empty() && self.hand_edits.is_empty() && self.problems.is_empty() {
            let kept = self
                .snapshot
                .as_ref()
                .map_or("no snapshot to compare with".into(), |id| format!("files as in {id}"));
            ui.line(PLAIN, format!("Nothing staged; {kept}"));
        }
        if !self.requests.is_empty() {
            ui.line(PLAIN, "");
            ui.line(
                BOLD,
                "Asked for (`git env set NAME --apply` answers, `git env reset NAME` declines):",
            );
            let rows = self.requests.iter().map(|request| {
                let dir = if request.dir.as_str().is_empty() {
                    String::new()
                } else {
                    format!(", in {}", request.dir)
                };
                [
                    request.name.clone(),
                    format!("by {}{dir}", request.author),
                    request.reason.to_string(),
                ]
            });
            render::table(ui, "  ", [BOLD, YELLOW, PLAIN], &rows.collect::<Vec<_>>());
        }
        if !self.services.is_empty() {
            ui.line(PLAIN, "");
            ui.line(BOLD, "Services:");
            render::services(ui, "  ", &self.services);
        }
        self.problems.iter().for_each(|problem| ui.error(problem));
    }

    fn exit(&self) -> Exit {
        if self.problems.is_empty() { Exit::Done } else { Exit::Trouble }
    }
}
