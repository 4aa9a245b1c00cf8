//! `git env encrypt` and `git env decrypt`: move values into and out of encrypted files.

use crate::cli::complete::complete_names;
use crate::cli::flags::{FileFlag, ServiceFlag, StageFlags};
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::query::CompletionKind;
use crate::team::{self, MoveRequest};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git env encrypt --apply\n  git env encrypt -e staging STRIPE_KEY"
)]
pub struct EncryptArgs {
    /// The variables to encrypt (default: every secret in the nearest .env)
    #[arg(value_name = "KEY")]
    #[arg(add = complete_names(CompletionKind::Keys))]
    keys: Vec<String>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env decrypt STRIPE_KEY --apply")]
pub struct DecryptArgs {
    /// The variables to decrypt (default: every value in the encrypted layer with the highest
    /// priority)
    #[arg(value_name = "KEY")]
    #[arg(add = complete_names(CompletionKind::Keys))]
    keys: Vec<String>,
    /// Also remove the values from the encrypted file, which affects the whole team
    #[arg(long)]
    remove: bool,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
struct Flags {
    #[command(flatten)]
    file: FileFlag,
    #[command(flatten)]
    service: ServiceFlag,
    #[command(flatten)]
    stage: StageFlags,
}

impl Flags {
    fn request(&self, ui: &mut Ui, project: &Project, keys: Vec<String>) -> Result<MoveRequest> {
        let changed_keys: Vec<_> = keys.iter().map(String::as_str).collect();
        let timing = self.stage.timing(ui, project, &changed_keys)?;
        Ok(MoveRequest { keys, file: self.file.path(project)?, timing })
    }
}

pub fn encrypt(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    EncryptArgs { keys, flags }: EncryptArgs,
) -> Result<Exit> {
    let selection = &flags.service.select(project, selection)?;
    let request = flags.request(ui, project, keys)?;
    let outcome = team::encrypt(project, selection, &request, &flags.stage.change.options(), ui)?;
    ui.report(&outcome)
}

pub fn decrypt(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    DecryptArgs { keys, remove, flags }: DecryptArgs,
) -> Result<Exit> {
    let selection = &flags.service.select(project, selection)?;
    let request = flags.request(ui, project, keys)?;
    let outcome =
        team::decrypt(project, selection, &request, remove, &flags.stage.change.options(), ui)?;
    ui.report(&outcome)
}
