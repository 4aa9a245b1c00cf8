//! `git env scan`

use crate::cli::render::Render;
use crate::cli::ui::{BOLD, DIM, Exit, PLAIN, RED, Ui, YELLOW};
use crate::error::Result;
use crate::notes::counted;
use crate::scan::{self, Scan};
use crate::workspace::Workspace;

/// Look for secrets that the next commit would introduce
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env scan --staged")]
pub struct Args {
    /// Scan what is staged in git's index
    #[arg(long, required = true)]
    staged: bool,
    /// Say nothing if nothing is found
    #[arg(short, long)]
    quiet: bool,
}

pub fn run(ui: &mut Ui, workspace: &Workspace, args: Args) -> Result<Exit> {
    let scan = scan::staged(workspace)?;
    if scan.findings.is_empty() && !args.quiet {
        workspace
            .notes
            .note(format!("no secret found in {}", counted(scan.files_scanned, "staged file")));
    }
    ui.report(&scan)
}

impl Render for Scan {
    fn render(&self, ui: &mut Ui) {
        for skipped in &self.skipped {
            ui.labelled(
                YELLOW,
                "note",
                format!("{} was not scanned: {}", skipped.path, skipped.reason),
            );
        }
        for finding in &self.findings {
            let (place, rule) =
                (format!("{}:{}: ", finding.path, finding.line), format!(" [{}]", finding.rule));
            ui.spans(&[(BOLD, &place), (RED, &finding.description), (DIM, &rule)]);
            ui.line(PLAIN, format!("    {}", finding.excerpt));
        }
        if !self.findings.is_empty() {
            ui.labelled(
                RED,
                "error",
                format!("this commit would introduce {}", counted(self.findings.len(), "secret")),
            );
            ui.hint("keep it out of the code with `git env set NAME --apply`, and read it from the environment");
            ui.hint("if it is no secret, put `git-env:allow` in a comment on its line");
        }
        if let Some(name) = self.findings.iter().find_map(|finding| finding.variable.as_ref()) {
            ui.hint(format!("if {name} never is, put `{name} = {{ secret = false }}` under [vars] in .git-env.toml"));
        }
    }

    fn exit(&self) -> Exit {
        if self.findings.is_empty() { Exit::Done } else { Exit::No }
    }
}
