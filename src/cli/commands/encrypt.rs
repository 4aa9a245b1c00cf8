//! `git env encrypt` and `git env decrypt`

use crate::change::{self, Selection};
use crate::cli::complete::offer;
use crate::cli::flags::{FileFlag, ServiceFlag, StageFlags};
use crate::cli::ui::{Exit, Ui};
use crate::error::Result;
use crate::query::Names;
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git env encrypt --apply\n  git env encrypt -e staging STRIPE_KEY"
)]
pub struct EncryptArgs {
    /// By default, every secret of the nearest .env
    #[arg(value_name = "KEY")]
    #[arg(add = offer(Names::Keys))]
    keys: Vec<String>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  git env decrypt STRIPE_KEY --apply")]
pub struct DecryptArgs {
    /// By default, every value of the highest encrypted layer
    #[arg(value_name = "KEY")]
    #[arg(add = offer(Names::Keys))]
    keys: Vec<String>,
    /// Also take them out of the encrypted file, for everyone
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
    fn select(
        &self,
        ui: &mut Ui,
        workspace: &mut Workspace,
        keys: Vec<String>,
    ) -> Result<Selection> {
        self.service.aim(workspace)?;
        let own: Vec<_> = keys.iter().map(String::as_str).collect();
        let timing = self.stage.timing(ui, workspace, &own)?;
        Ok(Selection { keys, file: self.file.path(workspace)?, timing })
    }
}

pub fn encrypt(
    ui: &mut Ui,
    workspace: &mut Workspace,
    EncryptArgs { keys, flags }: EncryptArgs,
) -> Result<Exit> {
    let selection = flags.select(ui, workspace, keys)?;
    let outcome = change::encrypt(workspace, &selection, &flags.stage.change.options(), ui)?;
    ui.report(&outcome)
}

pub fn decrypt(
    ui: &mut Ui,
    workspace: &mut Workspace,
    DecryptArgs { keys, remove, flags }: DecryptArgs,
) -> Result<Exit> {
    let selection = flags.select(ui, workspace, keys)?;
    let outcome =
        change::decrypt(workspace, &selection, remove, &flags.stage.change.options(), ui)?;
    ui.report(&outcome)
}
