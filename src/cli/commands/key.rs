//! `git env key`

use serde::Serialize;

use crate::change::{self, Access, Revoked};
use crate::cli::flags::{ChangeFlags, FileFlag};
use crate::cli::render::{self, Render};
use crate::cli::ui::{BOLD, DIM, Exit, PLAIN, Ui, YELLOW};
use crate::crypto::{Keeper, Keyring};
use crate::error::Result;
use crate::store::Status;
use crate::value::Value;
use crate::workspace::Workspace;

/// Manage who can read the encrypted files, and where your own identity is kept
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "Examples:\n  git env key show > ada.pub\n  git env key add ada ada.pub")]
pub enum Command {
    /// Print your public key, for a teammate to add
    #[command(after_help = "Example:\n  git env key show > ada.pub")]
    Show,
    /// List who can read each encrypted file
    #[command(after_help = "Example:\n  git env key list -e production")]
    List(FileFlag),
    /// Let somebody read the encrypted files: all, or those of -f or -e
    #[command(after_help = "Example:\n  git env key add ada ada.pub")]
    Add {
        name: String,
        /// What their `git env key show` prints, a file that holds it, or - for stdin; not needed if another file has it
        key: Option<String>,
        #[command(flatten)]
        file: FileFlag,
        #[command(flatten)]
        change: ChangeFlags,
    },
    /// Give the files a new key that this person does not get, and list what they could read
    #[command(after_help = "Example:\n  git env key remove ada")]
    Remove {
        name: String,
        #[command(flatten)]
        file: FileFlag,
        #[command(flatten)]
        change: ChangeFlags,
    },
    /// Give the files a new key, for their present readers
    #[command(after_help = "Example:\n  git env key rotate")]
    Rotate {
        #[command(flatten)]
        file: FileFlag,
        #[command(flatten)]
        change: ChangeFlags,
    },
    /// Accept a file's key that was replaced without proof, or is retired
    #[command(after_help = "Example:\n  git env key trust -f .env.encrypted")]
    Trust(FileFlag),
    /// Move your identity into the system's keychain, or back into its file
    #[command(after_help = "Example:\n  git env key store keychain")]
    Store { place: Place },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Place {
    Keychain,
    File,
}

#[derive(Serialize)]
struct PublicKey {
    public_key: String,
    fingerprint: String,
    store: Keeper,
}

#[derive(Serialize)]
struct Stored {
    store: Keeper,
    changed: bool,
}

pub fn run(ui: &mut Ui, workspace: &Workspace, command: Command) -> Result<Exit> {
    match command {
        Command::Show => show(ui, &workspace.store.keyring),
        Command::Store { place } => store(ui, &workspace.store.keyring, place),
        Command::List(file) => {
            ui.report(&change::access(workspace, file.path(workspace)?.as_ref())?)
        }
        Command::Trust(file) => {
            let access = change::trust(workspace, file.path(workspace)?.as_ref(), ui)?;
            ui.report(&access)
        }
        Command::Add { name, key, file, change } => {
            let read = |key: String| if key == "-" { ui.read_input() } else { Ok(key) };
            let (key, file) = (key.map(read).transpose()?.map(Value::new), file.path(workspace)?);
            let outcome = change::add_reader(
                workspace,
                (&name, key.as_ref()),
                file.as_ref(),
                &change.options(),
                ui,
            )?;
            ui.report(&outcome)
        }
        Command::Rotate { file, change } => {
            let outcome =
                change::rotate(workspace, file.path(workspace)?.as_ref(), &change.options(), ui)?;
            ui.report(&outcome)
        }
        Command::Remove { name, file, change } => {
            let revoked = change::remove_reader(
                workspace,
                &name,
                file.path(workspace)?.as_ref(),
                &change.options(),
                ui,
            )?;
            ui.report(&revoked)
        }
    }
}

pub fn show(ui: &mut Ui, keyring: &Keyring) -> Result<Exit> {
    let public_key = keyring.public_key()?.to_string();
    ui.report(&PublicKey {
        fingerprint: change::fingerprint(&public_key),
        public_key,
        store: keyring.keeper(),
    })
}

pub fn store(ui: &mut Ui, keyring: &Keyring, place: Place) -> Result<Exit> {
    let store = match place {
        Place::Keychain => Keeper::Keychain,
        Place::File => Keeper::File,
    };
    ui.report(&Stored { store, changed: keyring.move_to(store)? })
}

impl Render for PublicKey {
    fn render(&self, ui: &mut Ui) {
        ui.line(PLAIN, &self.public_key);
        if ui.asks() {
            ui.say(format!("fingerprint {}", self.fingerprint));
        }
    }
}

impl Render for Stored {
    fn render(&self, ui: &mut Ui) {
        let place = if self.store == Keeper::Keychain { "the keychain" } else { "its file" };
        ui.say(format!(
            "your identity is {} in {place}",
            if self.changed { "now" } else { "already" }
        ));
    }
}

impl Render for Access {
    fn render(&self, ui: &mut Ui) {
        let rows = self.readers.iter().map(|reader| {
            let remark = match reader.is_genuine {
                Some(false) => "not added by anyone who has the key",
                _ if reader.is_you => "you",
                _ => "",
            };
            [
                reader.file.to_string(),
                reader.name.clone(),
                reader.fingerprint.clone(),
                remark.into(),
            ]
        });
        render::table(ui, "", [PLAIN, BOLD, DIM, YELLOW], &rows.collect::<Vec<_>>());
    }
}

impl Render for Revoked {
    fn render(&self, ui: &mut Ui) {
        self.outcome.render(ui);
        if !self.could_read.is_empty() && self.outcome.status != Status::RolledBack {
            ui.line(
                PLAIN,
                format!(
                    "{} could read these, and still can in git's history, so replace them:",
                    self.name
                ),
            );
            let rows = self.could_read.iter().map(|it| [it.file.to_string(), it.variable.clone()]);
            render::table(ui, "  ", [DIM, BOLD], &rows.collect::<Vec<_>>());
        }
    }

    fn exit(&self) -> Exit {
        self.outcome.exit()
    }
}
