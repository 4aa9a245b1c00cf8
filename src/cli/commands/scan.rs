//! `git env scan`: searches files and commits for secrets.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::cli::sarif;
use crate::cli::stdin;
use crate::cli::style::{BOLD, DIM, PLAIN, RED, YELLOW};
use crate::cli::ui::{Exit, Render, Ui};
use crate::config::SETTINGS_FILE;
use crate::display::{comma_list, pluralize, toml_key};
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::hook;
use crate::project::{Project, Selection};
use crate::resolve::is_layer_name;
use crate::scan::{self, AllowOutcome, Finding, ImportOutcome, Scan, Source};
use crate::shell::shell_word;
use crate::value::MASK;
use crate::wording::skip_reason;

/// From this many findings on, allowing them one by one is too much work.
const MANY_FINDINGS: usize = 5;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
#[command(after_help = "Example:\n  git env scan --history origin/main..HEAD")]
pub struct Args {
    #[command(subcommand)]
    allow: Option<Subcommand>,
    /// The files or directories to scan (default: all files that git tracks or does not ignore)
    #[arg(value_name = "PATH", conflicts_with_all = ["staged", "history"])]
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
    /// Scan the commit message in the file PATH, as a commit-msg hook does
    #[arg(long, group = "source", requires = "paths")]
    commit_msg: bool,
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
        #[arg(value_name = "FINGERPRINT", required_unless_present_any = ["all", "import"])]
        fingerprints: Vec<String>,
        /// Allow all current findings in the files, so that only new secrets are reported
        #[arg(long, conflicts_with = "fingerprints")]
        all: bool,
        /// With --all, also allow all findings in git's history
        #[arg(long, requires = "all")]
        history: bool,
        /// Convert the allow lists and rules of gitleaks or detect-secrets (default: .gitleaks.toml,
        /// .gitleaksignore and .secrets.baseline)
        #[arg(long, value_name = "FILE", num_args = 0.., conflicts_with_all = ["fingerprints", "all", "history"])]
        import: Option<Vec<PathBuf>>,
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
        let is_for_hook = self.staged || self.pre_push || self.commit_msg;
        self.allow.is_none() && self.history.is_none() && !is_for_hook
    }

    fn report(&self, ui: &mut Ui, mut scan: Scan) -> Result<Exit> {
        if self.format == Format::Sarif {
            ui.print_raw_json(&sarif::document(&scan));
            return Ok(scan.exit());
        }
        // Hooks use `--quiet`. They should not list the same excluded files at every commit.
        scan.skipped.retain(|skipped| skipped.is_error || skipped.is_unopened || !self.quiet);
        let exit = ui.report(&scan)?;
        if self.scans_history() && scan.findings.len() >= MANY_FINDINGS && !ui.is_json() {
            ui.hint("to accept all of these and report only new secrets, run `git env scan allow --all --history`");
        }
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
    if let Some(Subcommand::Allow { fingerprints, all, history, import }) = &args.allow {
        if let Some(files) = import {
            let imported = scan::import(project, selection, files, ui)?;
            return ui.report(&imported);
        }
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
            // Git adds the remote's name and URL to the command of a hook in its config.
            if ![0, 2].contains(&args.paths.len()) {
                return Err(Error::new(Kind::Usage, "--pre-push cannot be used with a path"));
            }
            hook::before_push(project)?;
            scan::outgoing_commits(project, selection, &stdin::read_text()?, ui)?
        }
        None if args.commit_msg => match &args.paths[..] {
            // Git adds the file to the command of a hook in its config, which may name it already.
            [file, others @ ..] if others.iter().all(|other| other == file) => {
                scan::commit_message(project, selection, file)?
            }
            _ => return Err(Error::new(Kind::Usage, "--commit-msg takes one file")),
        },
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
    let word = if finding.source == Source::File { "since" } else { "in" };
    let commit = finding.commit.as_ref().map(|id| format!(", {word} {}", &id[..id.len().min(10)]));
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
    if let Some(name) = findings.iter().find_map(Finding::tag_name) {
        if name.contains(MASK) {
            ui.hint("the tag's name has a secret too, so delete the tag with `git tag -d`");
        } else {
            let (tag, target) = (shell_word(name), shell_word(format!("{name}^{{}}")));
            ui.hint(format!("replace the tag's message with `git tag -f -a {tag} {target}`"));
        }
    }
    let is_committed_message =
        |finding: &Finding| finding.source == Source::CommitMessage && finding.commit.is_some();
    if findings.iter().any(is_committed_message) {
        ui.hint(
            "edit a commit's message with `git commit --amend`, or `reword` in `git rebase -i`",
        );
    }
    ui.hint(if first.source == Source::CommitMessage && first.commit.is_none() {
        "remove the secret from the message"
    } else if first.source != Source::File {
        "if anyone else has the message, change the secret"
    } else if first.commit.is_some() {
        "remove the secret from those commits; if anyone else has the commits, change the secret"
    } else if env_file.is_some() {
        "to share the file's secrets, run `git env encrypt` and commit the encrypted file"
    } else if TreePath::new(&first.path).is_some_and(|path| is_layer_name(&path)) {
        "move the value to a file that git ignores, such as .env.local"
    } else if first.rule == "project-secret" {
        "this value is already in your config; read it from the environment instead"
    } else {
        "store the secret with `git env set NAME --apply`, and read it from the environment"
    });
    let by_comment =
        if first.member.is_none() { ", or put `git-env:allow` on its line" } else { "" };
    ui.hint(format!(
        "if it is not a secret, run `git env scan allow {}`{by_comment}",
        first.fingerprint
    ));
    let project_secret = findings.iter().find(|finding| finding.rule == "project-secret");
    if let Some(name) = project_secret.and_then(|finding| finding.variable.as_ref()) {
        ui.hint(format!(
            "if {name} is never a secret, put `{} = {{ secret = false }}` under [vars] in \
             .git-env.toml",
            toml_key(name)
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
            let reason = skip_reason(reason, paths.len());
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

impl Render for ImportOutcome {
    fn render(&self, ui: &mut Ui) {
        if !self.allowed.is_empty() {
            ui.line(BOLD, "These findings are now allowed:");
        }
        self.allowed.iter().for_each(|allowed| print_finding(ui, allowed));
        for left_out in &self.not_converted {
            let text = format!("{} of {}: {}", left_out.item, left_out.source, left_out.reason);
            ui.say_labeled(YELLOW, "not converted", text);
        }
        let mut changed_files = Vec::new();
        if !self.allowed.is_empty() {
            changed_files.push(self.file);
        }
        if self.allow_lists > 0 || !self.rules.is_empty() {
            changed_files.push(SETTINGS_FILE);
        }
        let sources = comma_list(&self.sources);
        if changed_files.is_empty() {
            return ui.say(format!("nothing new to import from {sources}"));
        }
        ui.say(format!(
            "imported {}, {} and {} from {sources}",
            pluralize(self.allowed.len(), "allowed finding"),
            pluralize(self.allow_lists, "allow list"),
            pluralize(self.rules.len(), "rule"),
        ));
        ui.hint(format!("commit {} to share this with your team", changed_files.join(" and ")));
    }
}
