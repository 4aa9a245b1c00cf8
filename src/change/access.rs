//! `key`: who can read the encrypted files.

use serde::Serialize;

use super::execute::execute;
use super::plan::{Observer, Options, Outcome, Plan};
use crate::crypto::{digest, public_key_of};
use crate::error::{Error, Kind, Result};
use crate::format::{decode, is_encrypted, is_reader_name};
use crate::fs::{self, TreePath};
use crate::notes::listed;
use crate::secret::Redactor;
use crate::store::{Action, AuditEntry, Operation, Standing, State, Touched, Vault};
use crate::value::Value;
use crate::workspace::{Progress, Workspace};

#[derive(Debug, Serialize)]
pub struct Access {
    pub readers: Vec<ReaderInfo>,
}

#[derive(Debug, Serialize)]
pub struct ReaderInfo {
    pub file: TreePath,
    pub name: String,
    /// A short hash of the public key, to compare by.
    pub fingerprint: String,
    pub is_you: bool,
    /// Whether a holder of the file's key wrote the line. `None` if the user has no access.
    pub is_genuine: Option<bool>,
}

#[derive(Debug, Serialize)]
pub struct Revoked {
    #[serde(flatten)]
    pub outcome: Outcome,
    pub name: String,
    /// What they could read, and may have kept.
    pub could_read: Vec<Readable>,
}

#[derive(Debug, Serialize)]
pub struct Readable {
    pub file: TreePath,
    pub variable: String,
}

/// The encrypted files of the work tree: all, or the named `file`, or those of the named environment.
fn vaults(
    workspace: &Workspace,
    state: &State,
    file: Option<&TreePath>,
) -> Result<Vec<(TreePath, Vault)>> {
    let named =
        workspace.caller.environment.as_ref().filter(|_| workspace.caller.named_environment);
    let is_meant = |path: &&TreePath| {
        file.is_none_or(|file| file == *path)
            && named.is_none_or(|name| path.name() == format!(".env.{name}.encrypted"))
    };
    let mut vaults = Vec::new();
    for path in state
        .files
        .keys()
        .chain(state.unreadable.keys())
        .filter(|path| is_encrypted(path))
        .filter(is_meant)
    {
        state.unreadable.get(path).cloned().map_or(Ok(()), Err)?;
        vaults.extend(state.vault(path)?.map(|vault| (path.clone(), vault)));
    }
    if vaults.is_empty() {
        let is_staged = workspace.store.stage()?.iter().any(|edit| is_encrypted(&edit.file));
        return Err(Error::new(Kind::Refused, "there is no such encrypted file in this work tree")
            .hint(if is_staged {
                "one is staged, and waits for `git env apply`"
            } else {
                "`git env encrypt --apply` makes one"
            }));
    }
    Ok(vaults)
}

pub fn access(workspace: &Workspace, file: Option<&TreePath>) -> Result<Access> {
    let state = workspace.survey(&Vec::from_iter(file.cloned()))?;
    let own = workspace.store.keyring.known_public_key()?.map(|key| key.to_string());
    let mut readers = Vec::new();
    for (file, vault) in vaults(workspace, &state, file)? {
        state
            .document(&file)
            .err()
            .into_iter()
            .for_each(|error| workspace.notes.note(error.message));
        readers.extend(vault.readers().map(|reader| ReaderInfo {
            file: file.clone(),
            name: reader.name.to_owned(),
            fingerprint: fingerprint(reader.public_key),
            is_you: own.as_deref() == Some(reader.public_key),
            is_genuine: reader.is_genuine,
        }));
    }
    Ok(Access { readers })
}

pub fn fingerprint(public_key: &str) -> String {
    digest(public_key.as_bytes(), 32)
}

/// A slip can put a key where the name belongs, and names are printed and committed.
fn check_name(name: &str) -> Result<()> {
    match is_reader_name(name) && Redactor::by_shape().text(&Value::new(name)).as_str() == name {
        true => Ok(()),
        false => Err(Error::new(
            Kind::Usage,
            "a name is up to 64 letters, digits and `_-.@+`, and comes before the key",
        )),
    }
}

/// With no `key`, it is the one that this name has in another of the files.
pub fn add_reader(
    workspace: &Workspace,
    (name, key): (&str, Option<&Value>),
    file: Option<&TreePath>,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    check_name(name)?;
    let given = key.map(|key| public_key_of(&text_of(key))).transpose()?;
    let _lock = options.lock(workspace, observer)?;
    let before = workspace.survey(&Vec::from_iter(file.cloned()))?;
    let all = vaults(workspace, &before, file)?;
    let key =
        given.map(|key| key.to_string()).or_else(|| known_key(&before, name)).ok_or_else(|| {
            Error::new(Kind::Usage, format!("the public key of {name} is not known"))
                .hint("give it after the name; they print it with `git env key show`")
        })?;
    let mut after = before.clone();
    let bar = |path: &TreePath| {
        let is_barred = !options.allow_read_only && !workspace.read_only_among([path]).is_empty();
        is_barred.then_some("it is read-only; `--allow read-only` includes it")
    };
    for (path, vault) in within_reach(workspace, &all, bar) {
        before.opened(path)?;
        let mut genuine = vault.readers().filter(|reader| reader.is_genuine == Some(true));
        match genuine.find(|reader| reader.name == name || reader.public_key == key) {
            None => after.put(path, vault.with_reader(name, &key)?),
            Some(reader) if reader.name == name && reader.public_key == key => {}
            Some(reader) => {
                let other = if reader.name == name { "another key" } else { "that key" };
                return Err(Error::new(
                    Kind::Conflict,
                    format!("{} reads {path} already, with {other}", reader.name),
                )
                .hint(format!("first run `git env key remove {}`", reader.name)));
            }
        }
    }
    if !after.same_as(&before) {
        workspace
            .notes
            .note(format!("the key of {name} has the fingerprint {}", fingerprint(&key)));
    }
    execute(
        workspace,
        &plan_with_vouches(workspace, Operation::KeyAdd, before, after)?,
        options,
        observer,
    )
}

/// A file with a new key or a new reader may be new to a teammate's clone, and must prove itself there.
fn plan_with_vouches(
    workspace: &Workspace,
    operation: Operation,
    before: State,
    mut after: State,
) -> Result<Plan> {
    for path in before.differing_files(&after) {
        workspace.vouch_for(&mut after, &path)?;
    }
    Ok(Plan::new(operation, before, after))
}

/// The key itself, or that in the file which it names.
fn text_of(given: &Value) -> String {
    let file = fs::read_config(given.expose().as_ref()).ok().and_then(|found| found.into_file());
    file.and_then(|file| decode(file.content.expose()))
        .map_or(given.expose().to_owned(), |(text, _)| text)
}

fn known_key(state: &State, name: &str) -> Option<String> {
    let mut vaults = state.documents().filter_map(|document| state.vault(&document.path).ok()?);
    vaults.find_map(|vault| {
        let reader = vault.readers().find(|it| it.name == name && it.is_genuine == Some(true))?;
        Some(reader.public_key.to_owned())
    })
}

/// Gives each file that they could read a new key.
pub fn remove_reader(
    workspace: &Workspace,
    name: &str,
    file: Option<&TreePath>,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Revoked> {
    check_name(name)?;
    let _lock = options.lock(workspace, observer)?;
    let before = workspace.survey(&Vec::from_iter(file.cloned()))?;
    let all = vaults(workspace, &before, file)?;
    let theirs: Vec<_> =
        all.iter().filter(|(_, vault)| vault.readers().any(|it| it.name == name)).collect();
    if theirs.is_empty() {
        let names: std::collections::BTreeSet<_> =
            all.iter().flat_map(|(_, vault)| vault.team()).collect();
        let error = Error::new(Kind::UnknownKey, format!("no encrypted file names {name}"));
        let hint = format!(
            "they name {}; if a line was deleted by hand, run `git env key rotate`",
            listed(&names)
        );
        return Err(error.hint(hint).suggest(name, names));
    }
    let (mut after, mut could_read) = (before.clone(), Vec::new());
    for (path, vault) in within_reach(workspace, theirs, |_| None) {
        let document = before.opened(path)?;
        if vault.team().iter().all(|reader| *reader == name) {
            return Err(Error::new(
                Kind::Refused,
                format!("only {name} can read {path}, and its values would be lost"),
            )
            .hint("first add somebody else, or run `git env decrypt --remove`"));
        }
        after.put(path, vault.rotated(Some(name))?);
        if after.opened(path).is_err() {
            return Err(Error::new(
                Kind::Refused,
                format!("you are {name}, and would still hold the new key of {path}"),
            )
            .hint("have a teammate remove you"));
        }
        let keys = document.entries.iter().filter(|_| vault.team().contains(&name));
        could_read
            .extend(keys.map(|entry| Readable { file: path.clone(), variable: entry.key.clone() }));
    }
    let outcome = execute(
        workspace,
        &plan_with_vouches(workspace, Operation::KeyRemove, before, after)?,
        options,
        observer,
    )?;
    Ok(Revoked { outcome, name: name.to_owned(), could_read })
}

/// Gives each file that the user can read a new key, for its present readers.
pub fn rotate(
    workspace: &Workspace,
    file: Option<&TreePath>,
    options: &Options,
    observer: &mut dyn Observer,
) -> Result<Outcome> {
    let _lock = options.lock(workspace, observer)?;
    let before = workspace.survey(&Vec::from_iter(file.cloned()))?;
    let (all, mut after) = (vaults(workspace, &before, file)?, before.clone());
    for (path, vault) in within_reach(workspace, &all, |_| None) {
        before.opened(path)?;
        after.put(path, vault.rotated(None)?);
    }
    execute(
        workspace,
        &plan_with_vouches(workspace, Operation::KeyRotate, before, after)?,
        options,
        observer,
    )
}

/// Those that the user can read, and that `bar` says nothing against; the others are named. Where
/// none is left, all are returned, so that the first gives its own error.
fn within_reach<'a>(
    workspace: &Workspace,
    all: impl IntoIterator<Item = &'a (TreePath, Vault)>,
    bar: impl Fn(&TreePath) -> Option<&'static str>,
) -> Vec<&'a (TreePath, Vault)> {
    let why_not = |(path, vault): &(TreePath, Vault)| {
        vault.key().map_or(Some("you have no access to it"), |_| bar(path))
    };
    let (open, closed): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|found| why_not(found).is_none());
    if open.is_empty() {
        return closed;
    }
    for found in closed {
        workspace.notes.note(format!(
            "{} is LEFT AS IT IS, since {}",
            found.0,
            why_not(found).unwrap_or_default()
        ));
    }
    open
}

/// Accepts the keys that the files have now, where those are not trusted or are retired.
pub fn trust(
    workspace: &Workspace,
    file: Option<&TreePath>,
    progress: &mut dyn Progress,
) -> Result<Access> {
    let _lock = workspace.lock(progress)?;
    let (state, mut changes) = (workspace.survey(&Vec::from_iter(file.cloned()))?, Vec::new());
    for (path, vault) in vaults(workspace, &state, file)? {
        let Ok(key) = vault.key() else { continue };
        if workspace.store.standing(&path, key)? == Standing::Current {
            continue;
        }
        let team = listed(vault.team());
        if !progress.permits(&format!(
            "Let {team}, and whoever made the key of {path}, read what you set there?"
        )) {
            return Err(Error::new(Kind::Refused, format!("the key of {path} is not trusted"))
                .hint(format!("{team} could read what you set there; `--yes` accepts that")));
        }
        workspace.store.trust_key(&path, key)?;
        changes.push(Touched { file: Some(path), variable: None, action: Action::Changed });
    }
    if !changes.is_empty() {
        workspace.store.audit(&AuditEntry { changes, ..workspace.entry(Operation::KeyTrust)? })?;
    }
    access(workspace, file)
}
