//! `git env scan`

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::cli::render::Render;
use crate::cli::sarif;
use crate::cli::ui::{BOLD, DIM, Exit, PLAIN, RED, Ui, YELLOW};
use crate::error::Result;
use crate::hook;
use crate::notes::{counted, listed};
use crate::scan::{self, Allowed, Finding, Scan};
use crate::shell::shell_word;
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
#[command(after_help = "Example:\n  git env scan --history origin/main..HEAD")]
pub struct Args {
    #[command(subcommand)]
    allow: Option<Allow>,
    /// By default, all that git tracks or would add
    #[arg(value_name = "PATH", group = "source")]
    paths: Vec<PathBuf>,
    /// Only what the next commit would introduce
    #[arg(long, group = "source")]
    staged: bool,
    /// The commits of a range, or of every branch and tag
    #[arg(long, value_name = "RANGE", num_args = 0.., group = "source")]
    history: Option<Vec<String>>,
    /// What a push would send, from the lines that git gives a pre-push hook on stdin
    #[arg(long, group = "source")]
    pre_push: bool,
    /// How to print the findings
    #[arg(long, default_value = "text")]
    format: Format,
    /// Say nothing if nothing is found
    #[arg(short, long)]
    quiet: bool,
}

#[derive(clap::Subcommand)]
enum Allow {
    /// Let findings pass from now on, by adding them to .git-env-allow
    #[command(after_help = "Example:\n  git env scan allow 3f9a1c0b72de")]
    Allow {
        #[arg(value_name = "FINGERPRINT", required_unless_present = "all")]
        fingerprints: Vec<String>,
        /// All that the files hold now, so that only new secrets are reported
        #[arg(long, conflicts_with = "fingerprints")]
        all: bool,
        /// With --all, also all that history holds
        #[arg(long, requires = "all")]
        history: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

impl Args {
    pub fn wants_json(&self) -> bool {
        self.format == Format::Json
    }

    pub fn is_of_history(&self) -> bool {
        self.history.is_some()
    }

    pub fn is_of_files(&self) -> bool {
        self.allow.is_none() && !self.staged && self.history.is_none() && !self.pre_push
    }

    fn show(&self, ui: &mut Ui, mut scan: Scan) -> Result<Exit> {
        if self.format == Format::Sarif {
            ui.foreign_json(&sarif::document(&scan));
            return Ok(scan.exit());
        }
        // A hook need not repeat the project's own settings at every commit.
        scan.skipped.retain(|skipped| skipped.is_error || !self.quiet);
        let exit = ui.report(&scan)?;
        if scan.findings.is_empty() && !self.quiet && !ui.is_json() {
            let allowed = if scan.allowed > 0 {
                format!(", and {} allowed", scan.allowed)
            } else {
                String::new()
            };
            ui.say(format!("no secret found in {}{allowed}", counted(scan.files_scanned, "file")));
        }
        Ok(exit)
    }
}

pub fn run(ui: &mut Ui, workspace: &Workspace, args: Args) -> Result<Exit> {
    if let Some(Allow::Allow { fingerprints, all, history }) = &args.allow {
        let allowed = if *all {
            scan::allow_all(workspace, *history, ui)?
        } else {
            scan::allow(workspace, fingerprints, ui)?
        };
        return ui.report(&allowed);
    }
    let scan = match &args.history {
        Some(range) => scan::history(workspace, range, ui)?,
        None if args.pre_push => {
            hook::before_push(workspace)?;
            scan::outgoing(workspace, &ui.read_input()?, ui)?
        }
        None if args.staged => {
            hook::before_commit(workspace);
            scan::staged(workspace)?
        }
        None => scan::tree(workspace, &args.paths, ui)?,
    };
    args.show(ui, scan)
}

pub fn run_loose(ui: &mut Ui, args: &Args) -> Result<Exit> {
    let scan = scan::loose_files(&args.paths, ui)?;
    args.show(ui, scan)
}

fn finding(ui: &mut Ui, finding: &Finding) {
    let commit = finding.commit.as_ref().map(|id| format!(", since {}", &id[..id.len().min(10)]));
    let details =
        format!(" [{} {}]{}", finding.rule, finding.fingerprint, commit.unwrap_or_default());
    ui.spans(&[
        (BOLD, &format!("{}:{}: ", finding.path, finding.line)),
        (RED, &finding.description),
        (DIM, &details),
    ]);
    ui.line(PLAIN, format!("    {}", finding.excerpt));
}

impl Render for Scan {
    fn render(&self, ui: &mut Ui) {
        let mut skipped = BTreeMap::<_, Vec<_>>::new();
        self.skipped
            .iter()
            .for_each(|file| skipped.entry(&file.reason).or_default().push(&file.path));
        for (reason, paths) in skipped {
            ui.labelled(YELLOW, "not scanned", format!("{}: {reason}", listed(paths)));
        }
        self.findings.iter().for_each(|found| finding(ui, found));
        let Some(first) = self.findings.first() else { return };
        ui.labelled(RED, "error", format!("found {}", counted(self.findings.len(), "secret")));
        let env_file = self.findings.iter().find(|found| found.rule == "ignored-env-file");
        if let Some(Finding { path, .. }) = env_file {
            ui.hint(format!(
                "take it out of the commit with `git rm --cached {}`",
                shell_word(format!(":/{path}"))
            ));
        }
        ui.hint(match first.commit {
            Some(_) => {
                "take it out of those commits, and if anyone else has had them, replace the secret"
            }
            None if env_file.is_some() => {
                "to share its secrets, commit what `git env encrypt` makes"
            }
            None if first.rule == "project-secret" => {
                "your config has it already, so read it from the environment"
            }
            None => "move it out with `git env set NAME --apply`, and read it from the environment",
        });
        let fingerprint = &first.fingerprint;
        ui.hint(format!("if it is no secret, run `git env scan allow {fingerprint}`, or put `git-env:allow` on its line"));
        let own = self.findings.iter().find(|finding| finding.rule == "project-secret");
        if let Some(name) = own.and_then(|finding| finding.variable.as_ref()) {
            ui.hint(format!("if {name} is not a secret at all, put `{name} = {{ secret = false }}` under [vars] in .git-env.toml"));
        }
    }

    fn exit(&self) -> Exit {
        match (self.findings.is_empty(), self.is_complete()) {
            (false, _) => Exit::No,
            (true, false) => Exit::Trouble,
            (true, true) => Exit::Done,
        }
    }
}

impl Render for Allowed {
    fn render(&self, ui: &mut Ui) {
        self.allowed.iter().for_each(|allowed| finding(ui, allowed));
        match self.allowed.len() {
            0 => ui.say("nothing new to allow"),
            count => {
                ui.say(format!("allowed {}", counted(count, "finding")));
                ui.hint(format!("commit {} to share that", self.file));
            }
        }
    }
}
