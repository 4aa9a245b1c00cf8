//! `git env scan`: searches files and commits for secrets.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::cli::sarif;
use crate::cli::stdin;
use crate::cli::style::{BOLD, DIM, PLAIN, RED, YELLOW};
use crate::cli::ui::{Exit, Render, Ui};
use crate::display::{comma_list, pluralize};
use crate::error::Result;
use crate::hook;
use crate::project::{Project, Selection};
use crate::scan::{self, AllowOutcome, Finding, Scan};
use crate::shell::shell_word;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
#[command(after_help = "Example:\n  git env scan --history origin/main..HEAD")]
pub struct Args {
    #[command(subcommand)]
    allow: Option<Subcommand>,
    /// The files or directories to scan (default: all files that git tracks or does not ignore)
    #[arg(value_name = "PATH", group = "source")]
    paths: Vec<PathBuf>,
    /// Scan only the changes in git's index, which the next commit would add
    #[arg(long, group = "source")]
    staged: bool,
    /// Scan the commits in RANGE (default: all branches and tags)
    #[arg(long, value_name = "RANGE", num_args = 0.., group = "source")]
    history: Option<Vec<String>>,
    /// Scan the commits that a push would send; reads the input of a pre-push hook from stdin
    #[arg(long, group = "source")]
    pre_push: bool,
    /// How to print the findings
    #[arg(long, default_value = "text")]
    format: Format,
    /// Print only the secrets, and the files that could not be scanned
    #[arg(short, long)]
    quiet: bool,
}

#[derive(clap::Subcommand)]
enum Subcommand {
    /// Stop reporting these findings, by adding them to .git-env-allow
    #[command(after_help = "Example:\n  git env scan allow 3f9a1c0b72de")]
    Allow {
        /// The fingerprint that `git env scan` prints for a finding
        #[arg(value_name = "FINGERPRINT", required_unless_present = "all")]
        fingerprints: Vec<String>,
        /// Allow all current findings in the files, so that only new secrets are reported
        #[arg(long, conflicts_with = "fingerprints")]
        all: bool,
        /// With --all, also allow all findings in git's history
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

    pub fn scans_history(&self) -> bool {
        self.history.is_some()
    }

    /// Whether the scan reads files on disk, and not git's index or commits.
    pub fn scans_files(&self) -> bool {
        self.allow.is_none() && !self.staged && self.history.is_none() && !self.pre_push
    }

    fn report(&self, ui: &mut Ui, mut scan: Scan) -> Result<Exit> {
        if self.format == Format::Sarif {
            ui.print_raw_json(&sarif::document(&scan));
            return Ok(scan.exit());
        }
        // Hooks use `--quiet`. They should not list the same excluded files at every commit.
        scan.skipped.retain(|skipped| skipped.is_error || skipped.is_unopened || !self.quiet);
        let exit = ui.report(&scan)?;
        if scan.findings.is_empty() && !self.quiet && !ui.is_json() {
            let allowed = if scan.allowed > 0 {
                format!(", and {} allowed", scan.allowed)
            } else {
                String::new()
            };
            let skipped = match BTreeSet::from_iter(scan.skipped.iter().map(|it| &it.path)).len() {
                0 => String::new(),
                count => format!("; {} not scanned, or only in part", pluralize(count, "file")),
            };
            ui.say(format!(
                "no secret found in {}{allowed}{skipped}",
                pluralize(scan.files_scanned, "file")
            ));
        }
        Ok(exit)
    }
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    if let Some(Subcommand::Allow { fingerprints, all, history }) = &args.allow {
        let allowed = if *all {
            scan::allow_all(project, selection, *history, ui)?
        } else {
            scan::allow(project, selection, fingerprints, ui)?
        };
        return ui.report(&allowed);
    }
    let scan = match &args.history {
        Some(range) => scan::history(project, selection, range, ui)?,
        None if args.pre_push => {
            hook::before_push(project)?;
            scan::outgoing_commits(project, selection, &stdin::read_text()?, ui)?
        }
        None if args.staged => {
            hook::before_commit(project);
            scan::staged(project, selection)?
        }
        None => scan::work_tree(project, selection, &args.paths, ui)?,
    };
    args.report(ui, scan)
}

/// Scans files in a directory that is not in a git repository.
pub fn run_outside_repository(ui: &mut Ui, args: &Args) -> Result<Exit> {
    let scan = scan::without_repository(&args.paths, ui)?;
    args.report(ui, scan)
}

fn print_finding(ui: &mut Ui, finding: &Finding) {
    let commit = finding.commit.as_ref().map(|id| format!(", since {}", &id[..id.len().min(10)]));
    let details =
        format!(" [{} {}]{}", finding.rule, finding.fingerprint, commit.unwrap_or_default());
    ui.spans(&[
        (BOLD, &format!("{}:{}: ", finding.location(), finding.line)),
        (RED, &finding.description),
        (DIM, &details),
    ]);
    ui.line(PLAIN, format!("    {}", finding.excerpt));
}

/// Explains how to remove the secrets, and how to allow a finding that is not a secret.
fn print_hints(ui: &mut Ui, findings: &[Finding]) {
    let Some(first) = findings.first() else { return };
    let env_file = findings.iter().find(|finding| finding.rule == "ignored-env-file");
    if let Some(finding) = env_file {
        let path = shell_word(format!(":/{}", finding.path));
        ui.hint(format!("remove the file from the commit with `git rm --cached {path}`"));
    }
    ui.hint(if first.commit.is_some() {
        "remove the secret from those commits; if anyone else has the commits, change the secret"
    } else if env_file.is_some() {
        "to share the file's secrets, run `git env encrypt` and commit the encrypted file"
    } else if first.rule == "project-secret" {
        "this value is already in your config; read it from the environment instead"
    } else {
        "store the secret with `git env set NAME --apply`, and read it from the environment"
    });
    ui.hint(format!(
        "if it is not a secret, run `git env scan allow {}`, or put `git-env:allow` on its line",
        first.fingerprint
    ));
    let project_secret = findings.iter().find(|finding| finding.rule == "project-secret");
    if let Some(name) = project_secret.and_then(|finding| finding.variable.as_ref()) {
        ui.hint(format!(
            "if {name} is never a secret, put `{name} = {{ secret = false }}` under [vars] in \
             .git-env.toml"
        ));
    }
}

impl Render for Scan {
    fn render(&self, ui: &mut Ui) {
        let mut skipped = BTreeMap::<_, Vec<_>>::new();
        for file in &self.skipped {
            skipped.entry(&file.reason).or_default().push(file.location());
        }
        for (reason, paths) in skipped {
            ui.say_labeled(YELLOW, "not scanned", format!("{}: {reason}", comma_list(paths)));
        }
        self.findings.iter().for_each(|finding| print_finding(ui, finding));
        if !self.findings.is_empty() {
            ui.say_labeled(
                RED,
                "error",
                format!("found {}", pluralize(self.findings.len(), "secret")),
            );
            print_hints(ui, &self.findings);
        }
    }

    fn exit(&self) -> Exit {
        match (self.findings.is_empty(), self.is_complete()) {
            (false, _) => Exit::No,
            (true, false) => Exit::Failed,
            (true, true) => Exit::Done,
        }
    }
}

impl Render for AllowOutcome {
    fn render(&self, ui: &mut Ui) {
        self.allowed.iter().for_each(|allowed| print_finding(ui, allowed));
        match self.allowed.len() {
            0 => ui.say("nothing new to allow"),
            count => {
                ui.say(format!("allowed {}", pluralize(count, "finding")));
                ui.hint(format!("commit {} to share this with your team", self.file));
            }
        }
    }
}
