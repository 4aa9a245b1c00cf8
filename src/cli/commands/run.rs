//! `git env run`: runs a program with the variables in its environment.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};

use super::check;
use crate::cli::complete::complete_names;
use crate::cli::flags::{OverrideFlags, RefreshFlag};
use crate::cli::pull_notice;
use crate::cli::ui::{Exit, Ui};
use crate::diagnostic::SetupHint;
use crate::error::{Error, Kind, Result};
use crate::process::{OutputSink, Stream, exit_like};
use crate::project::{Project, Selection};
use crate::query::CompletionKind;
use crate::run::{self, CommandOverrides, PreparedCommand, ReadyCommand, RunRequest};
use crate::secret::{Flow, Redactor, StreamMask};
use crate::setup::init::is_caused_by_guess;
use crate::value::Value;

#[derive(clap::Args)]
#[command(after_help = "Examples:\
        \n  git env run -- npm test\
        \n  git env run --only 'DB_*' --as-file TLS_KEY -- ./migrate\
        \n  git env run --no-secrets -- my-coding-agent")]
pub struct Args {
    /// The program and its arguments; it runs in the current directory
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    overrides: OverrideFlags,
    /// Set this variable to the path of a private file that holds its value, and is removed when
    /// the command ends (repeatable)
    #[arg(long, value_name = "KEY", conflicts_with = "no_secrets")]
    #[arg(add = complete_names(CompletionKind::Keys))]
    as_file: Vec<String>,
    /// Run the command even if a variable breaks its [vars] rule
    #[arg(long)]
    no_check: bool,
    /// Do not pass secrets to the command, not even those set in your shell
    #[arg(long)]
    no_secrets: bool,
    /// Redact secrets in the command's output (the command then writes to pipes, not to the
    /// terminal)
    #[arg(long)]
    redact: bool,
    /// Pass references such as op://... as they are written, for a command that resolves them
    #[arg(long, conflicts_with = "refresh")]
    no_fetch: bool,
    #[command(flatten)]
    refresh: RefreshFlag,
}

pub fn run(ui: &mut Ui, project: &Project, selection: &Selection, args: Args) -> Result<Exit> {
    let project = &args.refresh.apply(project);
    // The name is treated as a config value, because it could be a secret in the wrong place.
    let program_name =
        args.command.first().map(|name| Value::new(name.to_string_lossy())).unwrap_or_default();
    let selection = &args.overrides.service.select(project, selection)?;
    let request = RunRequest {
        command: args.command,
        overrides: CommandOverrides {
            keeps_references: args.no_fetch,
            as_files: args.as_file,
            ..args.overrides.into_overrides()?
        },
        check_rules: !args.no_check,
        with_secrets: !args.no_secrets,
        redact_output: args.redact,
    };
    let ReadyCommand { program, mask, files, selection } =
        match run::prepare(project, selection, request, ui)? {
            PreparedCommand::Ready(ready) => *ready,
            PreparedCommand::Invalid(problems) => {
                if is_caused_by_guess(project, &problems, ui).unwrap_or(false) {
                    return Err(
                        check::failed_check_error(ui, &problems).hint(SetupHint::DropGuesses)
                    );
                }
                return Err(check::failed_check_error(ui, &problems)
                    .hint_text("fix the errors, or use `--no-check` to run the command anyway"));
            }
        };
    pull_notice::announce_on_terminal(ui, project, &selection);
    // In JSON mode, notes are part of the result object, which is printed only on failure.
    if !ui.is_json() {
        ui.flush_with_notes();
    }
    let result = match mask {
        Some(mask) => program.run_filtered(&mut RedactedOutput::new(mask)),
        None if files.is_some() => program.run_as_child(),
        None => Err(program.exec()),
    };
    drop(files);
    match result {
        Ok(status) => Ok(Exit::Other(exit_like(status))),
        Err(cause) => {
            ui.fail(&start_error(project, &selection, &program_name, &cause));
            // Use the shell's statuses, so that scripts can tell them from the program's 1 or 2.
            Ok(Exit::Other(if cause.kind() == ErrorKind::NotFound { 127 } else { 126 }))
        }
    }
}

/// The error for a program that could not be started, with secrets in its name redacted.
fn start_error(
    project: &Project,
    selection: &Selection,
    program_name: &Value,
    cause: &io::Error,
) -> Error {
    let layers = project.load_layers(selection, &[]).unwrap_or_default();
    let secrets = project.secrets(selection, &[&layers]);
    let redactor = project.redactor(&secrets).unwrap_or_else(|_| Redactor::by_shape());
    let name = redactor.text(program_name);
    let error = Error::new(Kind::Io, format!("cannot run {name}: {cause}"));
    let looks_like_shell_code = name.as_str().contains([' ', '=']);
    if !looks_like_shell_code {
        return error;
    }
    error.hint_text(
        "the command is not run by a shell; use `--set KEY=VALUE`, or `git env run -- sh -c '...'`",
    )
}

/// Passes on the program's output with secrets redacted.
struct RedactedOutput {
    stdout_mask: StreamMask,
    stderr_mask: StreamMask,
}

impl RedactedOutput {
    fn new(mask: StreamMask) -> Self {
        Self { stdout_mask: mask.clone(), stderr_mask: mask }
    }

    /// Gives `bytes` to the mask of `stream`, and prints the part that is safe to print.
    fn forward(&mut self, stream: Stream, bytes: &[u8], flow: Flow) -> io::Result<()> {
        match stream {
            Stream::Stdout => write_and_flush(io::stdout(), &self.stdout_mask.feed(bytes, flow)),
            Stream::Stderr => write_and_flush(io::stderr(), &self.stderr_mask.feed(bytes, flow)),
        }
    }
}

impl OutputSink for RedactedOutput {
    fn is_joined(&self) -> bool {
        crate::fs::is_same_stream(io::stdout(), io::stderr())
    }

    fn write(&mut self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        self.forward(stream, bytes, Flow::Continues)
    }

    fn pause(&mut self, stream: Stream) -> io::Result<()> {
        self.forward(stream, &[], Flow::Pauses)
    }

    fn end(&mut self, stream: Stream) {
        // The program has exited, so a closed destination no longer matters.
        _ = self.forward(stream, &[], Flow::Ends);
    }
}

fn write_and_flush(mut destination: impl Write, bytes: &[u8]) -> io::Result<()> {
    destination.write_all(bytes)?;
    destination.flush()
}
