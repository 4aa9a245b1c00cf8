//! `git env direnv`: prints the code that an `.envrc` evaluates.

use crate::cli::style::PLAIN;
use crate::cli::ui::{Exit, Render, Ui};
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::run::{self, DirenvScript};

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection) -> Result<Exit> {
    ui.report(&run::direnv_script(project, selection))
}

impl Render for DirenvScript {
    fn render(&self, ui: &mut Ui) {
        for command in &self.watch_commands {
            ui.line(PLAIN, command);
        }
        if let Some(content) = &self.content {
            ui.file(content);
        }
        if let Some(error) = &self.error {
            ui.error(error);
        }
    }

    fn exit(&self) -> Exit {
        match &self.error {
            None => Exit::Done,
            Some(error) if error.kind.is_refusal() => Exit::No,
            Some(_) => Exit::Failed,
        }
    }
}
