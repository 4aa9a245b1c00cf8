//! `git env run`

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};

use nix::sys::stat::fstat;

use super::check;
use crate::cli::flags::ChoiceFlags;
use crate::cli::ui::{Exit, Ui};
use crate::error::{Error, Kind, Result};
use crate::process::Output;
use crate::run::{self, Prepared, Request};
use crate::secret::{Flow, Redactor, StreamMask};
use crate::value::Value;
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git env run -- npm test\n  git env run --no-secrets -- my-coding-agent"
)]
pub struct Args {
    /// The program and its arguments, which run in the current folder
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    choices: ChoiceFlags,
    /// Run it even if a variable breaks its rule
    #[arg(long)]
    no_check: bool,
    /// Leave the secrets out, also those of your shell
    #[arg(long)]
    no_secrets: bool,
    /// Mask secrets in its output, which then goes through pipes
    #[arg(long)]
    redact: bool,
}

pub fn run(ui: &mut Ui, workspace: &mut Workspace, args: Args) -> Result<Exit> {
    let name =
        args.command.first().map(|name| Value::new(name.to_string_lossy())).unwrap_or_default();
    let choices = args.choices.choices(workspace)?;
    let request = Request {
        command: args.command,
        choices,
        checks: !args.no_check,
        with_secrets: !args.no_secrets,
        redacts: args.redact,
    };
    let (program, masks) = match run::prepare(workspace, request)? {
        Prepared::Ready(program, masks) => (program, masks),
        Prepared::Invalid(problems) => {
            return Err(
                check::refusal(ui, &problems).hint("mend that, or run it anyway with `--no-check`")
            );
        }
    };
    // In JSON, notes belong to an object, and only a failure has one.
    (!ui.is_json()).then(|| ui.send());
    let ended = match masks {
        Some(masks) => program.filter(&mut Masked(masks)),
        None => Err(program.replace_us()),
    };
    // As a shell has it, so that a script can tell this from the command's own 1 or 2.
    Ok(Exit::Other(ended.unwrap_or_else(|cause| {
        let name = workspace
            .redactor(&workspace.secrets(&[&workspace.view(&[]).unwrap_or_default()]))
            .unwrap_or_else(|_| Redactor::by_shape())
            .text(&name);
        let error = Error::new(Kind::Io, format!("cannot run {name}: {cause}"));
        let is_line = name.as_str().contains([' ', '=']);
        ui.fail(&if is_line {
            error.hint("no shell reads it; use `--set KEY=VALUE`, or `git env run -- sh -c '...'`")
        } else {
            error
        });
        if cause.kind() == ErrorKind::NotFound { 127 } else { 126 }
    })))
}

struct Masked([StreamMask; 2]);

impl Output for Masked {
    fn is_joined(&self) -> bool {
        let places = [fstat(io::stdout()), fstat(io::stderr())]
            .map(|place| place.map(|place| (place.st_dev, place.st_ino)));
        places[0].is_ok() && places[0] == places[1]
    }

    fn take(&mut self, stream: usize, bytes: Option<&[u8]>) -> bool {
        let flow =
            bytes.map_or(
                Flow::Ends,
                |bytes| if bytes.is_empty() { Flow::Pauses } else { Flow::Continues },
            );
        let passed = self.0[stream].pass(bytes.unwrap_or_default(), flow);
        let write = |to: &mut dyn Write| to.write_all(&passed).and_then(|()| to.flush()).is_ok();
        if stream == 0 { write(&mut io::stdout()) } else { write(&mut io::stderr()) }
    }
}
