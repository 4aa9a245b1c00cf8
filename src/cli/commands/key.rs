//! `git env key`: manages access to encrypted files, and the user's own identity.

use std::path::PathBuf;

use serde::Serialize;

use crate::cli::flags::{ChangeFlags, FileFlag};
use crate::cli::render;
use crate::cli::stdin;
use crate::cli::style::{BOLD, DIM, PLAIN, YELLOW};
use crate::cli::ui::{Exit, Render, Ui};
use crate::crypto::{IdentityStore, Keyring};
use crate::error::Result;
use crate::project::{Project, Selection};
use crate::store::Status;
use crate::team::{self, AccessRequest, GeneratedIdentity, NewReader, ReaderList, ReaderRemoval};
use crate::value::Value;

/// Manage your private key, and who can read the encrypted files
#[derive(clap::Subcommand)]
#[command(defer = true)]
#[command(after_help = "Examples:\n  git env key request ada\n  git env key add ada")]
pub enum Command {
    /// Print your public key, so that a teammate can give you access
    #[command(after_help = "Example:\n  git env key show > ada.pub")]
    Show,
    /// Ask for access: write your public key to a small file, which you then commit
    #[command(after_help = "Example:\n  git env key request ada")]
    Request {
        /// Your name as a reader (by default, git's user.name)
        name: Option<String>,
    },
    /// Make a new identity for CI or a server; your own identity stays as it is
    #[command(after_help = "Examples:\
        \n  git env key generate ci -o ci.key && gh secret set GIT_ENV_KEY < ci.key && rm ci.key\
        \n  git env key generate deploy -o ~/deploy.key")]
    Generate {
        /// Also write a request for `key add NAME` (without it, the public key is printed)
        name: Option<String>,
        /// Write the private key to this new file; only you can read it (mode 0600)
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// List who can read each encrypted file, and who has asked for access
    #[command(after_help = "Example:\n  git env key list -e production")]
    List(FileFlag),
    /// Give a person access to all encrypted files, or to those selected with -f or -e
    #[command(after_help = "Examples:\n  git env key add ada\n  git env key add ada ada.pub")]
    Add {
        /// A name for the person
        name: String,
        /// The person's public key from `git env key show`, a file that contains it, or - for stdin
        /// (optional if the person has a request, or can already read another file)
        key: Option<String>,
        /// Add the key only if it has this fingerprint, and do not ask
        #[arg(long, value_name = "HEX")]
        fingerprint: Option<String>,
        #[command(flatten)]
        file: FileFlag,
        #[command(flatten)]
        change: ChangeFlags,
    },
    /// Remove a person's access, encrypt the files with a new encryption key, and list the secrets
    /// that the person could read
    #[command(after_help = "Example:\n  git env key remove ada")]
    Remove {
        /// The name of the person, as `git env key list` shows it
        name: String,
        #[command(flatten)]
        file: FileFlag,
        #[command(flatten)]
        change: ChangeFlags,
    },
    /// Encrypt the files with a new encryption key; the same people keep access
    #[command(after_help = "Example:\n  git env key rotate")]
    Rotate {
        #[command(flatten)]
        file: FileFlag,
        #[command(flatten)]
        change: ChangeFlags,
    },
    /// Trust a file's encryption key, even if it is old or git env cannot verify who replaced it
    #[command(after_help = "Example:\n  git env key trust -f .env.encrypted")]
    Trust(FileFlag),
    /// Move your identity (your private key) into the system keychain, or back into a file
    #[command(after_help = "Example:\n  git env key store keychain")]
    Store {
        /// Where to keep your private key
        location: IdentityLocation,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum IdentityLocation {
    Keychain,
    File,
}

#[derive(Serialize)]
struct PublicKey {
    public_key: String,
    fingerprint: String,
    store: IdentityStore,
}

#[derive(Serialize)]
struct IdentityMoved {
    store: IdentityStore,
    changed: bool,
}

pub fn run(
    ui: &mut Ui,
    project: &Project,
    selection: &Selection,
    command: Command,
) -> Result<Exit> {
    match command {
        Command::Show => show(ui, &project.store.keyring),
        Command::Store { location } => store(ui, &project.store.keyring, location),
        Command::List(file) => {
            ui.report(&team::list_readers(project, selection, file.path(project)?.as_ref())?)
        }
        Command::Trust(file) => {
            let readers = team::trust_keys(project, selection, file.path(project)?.as_ref(), ui)?;
            ui.report(&readers)
        }
        Command::Request { name } => {
            let request = team::request_access(project, selection, name.as_deref(), ui)?;
            ui.report(&request)
        }
        Command::Generate { name, output } => {
            let (name, output) = (name.as_deref(), output.as_deref());
            let identity = team::generate_identity(project, selection, name, output, ui)?;
            ui.report(&identity)
        }
        Command::Add { name, key, fingerprint, file, change } => {
            let key = if key.as_deref() == Some("-") { Some(stdin::read_text()?) } else { key };
            let key = key.map(Value::new);
            let file = file.path(project)?;
            let outcome = team::add_reader(
                project,
                selection,
                &NewReader {
                    name: &name,
                    key_argument: key.as_ref(),
                    fingerprint: fingerprint.as_deref(),
                },
                file.as_ref(),
                &change.options(),
                ui,
            )?;
            ui.report(&outcome)
        }
        Command::Rotate { file, change } => {
            let outcome = team::rotate_keys(
                project,
                selection,
                file.path(project)?.as_ref(),
                &change.options(),
                ui,
            )?;
            ui.report(&outcome)
        }
        Command::Remove { name, file, change } => {
            let removal = team::remove_reader(
                project,
                selection,
                &name,
                file.path(project)?.as_ref(),
                &change.options(),
                ui,
            )?;
            ui.report(&removal)
        }
    }
}

/// `git env key show`, which also works outside a repository.
pub fn show(ui: &mut Ui, keyring: &Keyring) -> Result<Exit> {
    let public_key = keyring.public_key()?.to_string();
    ui.report(&PublicKey {
        fingerprint: crate::crypto::fingerprint(&public_key),
        public_key,
        store: keyring.identity_store(),
    })
}

/// `git env key store`, which also works outside a repository.
pub fn store(ui: &mut Ui, keyring: &Keyring, location: IdentityLocation) -> Result<Exit> {
    let store = match location {
        IdentityLocation::Keychain => IdentityStore::Keychain,
        IdentityLocation::File => IdentityStore::File,
    };
    ui.report(&IdentityMoved { store, changed: keyring.move_to(store)? })
}

impl Render for PublicKey {
    fn render(&self, ui: &mut Ui) {
        ui.line(PLAIN, &self.public_key);
        if ui.can_ask() {
            ui.say(format!("fingerprint {}", self.fingerprint));
        }
    }
}

impl Render for IdentityMoved {
    fn render(&self, ui: &mut Ui) {
        let location =
            if self.store == IdentityStore::Keychain { "the keychain" } else { "its file" };
        ui.say(format!(
            "your identity is {} in {location}",
            if self.changed { "now" } else { "already" }
        ));
    }
}

impl Render for ReaderList {
    fn render(&self, ui: &mut Ui) {
        let rows = self.readers.iter().map(|reader| {
            let remark = match reader.is_genuine {
                Some(false) => {
                    "no access: the line is from before a change of key, or is not authentic"
                }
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
        render::table(ui, "", [PLAIN, BOLD, DIM, YELLOW], rows);
        print_access_requests(ui, &self.requests);
    }
}

pub fn print_access_requests(ui: &mut Ui, requests: &[AccessRequest]) {
    if requests.is_empty() {
        return;
    }
    ui.line(PLAIN, "");
    ui.line(BOLD, "Waiting for access (a reader gives it with `git env key add NAME`):");
    let rows = requests.iter().map(|request| [request.name.clone(), request.fingerprint.clone()]);
    render::table(ui, "  ", [BOLD, DIM], rows);
}

impl Render for AccessRequest {
    fn render(&self, ui: &mut Ui) {
        ui.line(PLAIN, format!("wrote the request of {} to {}", self.name, self.file));
        ui.line(PLAIN, format!("fingerprint {}", self.fingerprint));
    }
}

/// Stdout gets one key at most, so that it can be piped.
impl Render for GeneratedIdentity {
    fn render(&self, ui: &mut Ui) {
        match (&self.private_key, &self.request) {
            (Some(private_key), _) => ui.value(private_key),
            (None, None) => ui.line(PLAIN, &self.public_key),
            (None, Some(_)) => {}
        }
        if let Some(file) = &self.file {
            ui.say(format!("wrote the private key to {}", file.display()));
        }
        if let Some(request) = &self.request {
            ui.say(format!("wrote the request of {} to {}", request.name, request.file));
        }
        ui.say(format!("fingerprint {}", self.fingerprint));
    }
}

impl Render for ReaderRemoval {
    fn render(&self, ui: &mut Ui) {
        self.outcome.render(ui);
        if !self.could_read.is_empty() && self.outcome.status != Status::RolledBack {
            ui.line(
                PLAIN,
                format!(
                    "{} can still read these secrets in git's history, so change them:",
                    self.name
                ),
            );
            let rows = self
                .could_read
                .iter()
                .map(|secret| [secret.file.to_string(), secret.variable.clone()]);
            render::table(ui, "  ", [DIM, BOLD], rows);
        }
    }

    fn exit(&self) -> Exit {
        self.outcome.exit()
    }
}
