//! Plans the `.gitignore` rules that keep env files out of git, for everyone who clones the
//! project.

use std::collections::BTreeSet;

use super::todo::Todo;
use crate::check::{ProjectValues, RealSecrets, is_deployed_alone, is_for_one_machine};
use crate::detect::load_templates;
use crate::display::comma_list;
use crate::error::Result;
use crate::format::{DOTENVX_KEYS_FILE, EncryptionTool, FileFormat};
use crate::fs::TreePath;
use crate::git::{self, GitExposure};
use crate::project::{Project, Selection};
use crate::resolve::is_layer_name;
use crate::store::State;
use crate::value::Content;

const GITIGNORE: &str = ".gitignore";

/// The new content of `.gitignore`.
pub struct IgnoreUpdate {
    pub file: TreePath,
    pub content: Content,
    /// A description of the change, for the step in the outcome of `init`.
    pub summary: String,
}

/// Plans the change to `.gitignore`, or returns `None` if no rule is missing. `new_files` are the
/// files that `init` is about to write.
///
/// Adds a to-do for each file with a secret that a new rule cannot protect.
pub fn plan<'a>(
    project: &Project,
    selection: &Selection,
    new_files: impl Iterator<Item = &'a TreePath>,
    todos: &mut Vec<Todo>,
) -> Result<Option<IgnoreUpdate>> {
    let rules = missing_rules(project, selection, new_files, todos)?;
    if rules.is_empty() {
        return Ok(None);
    }
    let file = TreePath::new(GITIGNORE).unwrap_or_default();
    let old_bytes = project.store.read_file(&file)?.unwrap_or_default().expose().to_vec();
    let mut lines = if old_bytes.is_empty() { Vec::new() } else { vec![""] };
    lines.push("# Config that is not for sharing");
    lines.extend(rules.iter().map(String::as_str));
    let content = Content::new(git::append_ignore_rules(old_bytes, &lines));
    Ok(Some(IgnoreUpdate {
        file,
        content,
        summary: format!("{} into {GITIGNORE}", comma_list(rules)),
    }))
}

/// The rules to add, so that git ignores each env file that it does not track. No rule matches a
/// tracked file.
fn missing_rules<'a>(
    project: &Project,
    selection: &Selection,
    new_files: impl Iterator<Item = &'a TreePath>,
    todos: &mut Vec<Todo>,
) -> Result<Vec<String>> {
    let repo = project.repo();
    let state = &project.load_all_files(selection, &[])?;
    let env_files = repo.env_files()?;
    let templates = project.notes.muted(|| load_templates(project, &env_files));
    let secrets = RealSecrets {
        project,
        state,
        redactor: &project.redactor_for_state(selection, state)?,
        project_values: &ProjectValues::load(project, state, &templates)?,
    };
    let is_plain_layer =
        |file: &&TreePath| is_layer_name(file) && !FileFormat::of(file).is_meant_to_be_committed();
    let found = state.files.keys().chain(state.unreadable.keys());
    let mut files: BTreeSet<_> = found.filter(is_plain_layer).cloned().collect();
    // Only a container reads these, so they say nothing about the layers that an app has.
    let (container_files, new_layers): (Vec<_>, Vec<_>) = new_files.cloned().partition(|file| {
        state.content(file).is_none()
            && (!is_layer_name(file) || project.is_side_directory(selection, &file.parent()))
    });
    files.extend(new_layers);
    files.extend(dotenvx_key_files(project, state));
    // A symlink may be tracked although its target is private.
    let files: BTreeSet<_> =
        files.into_iter().map(|file| file.resolve_symlinks(&repo.root).unwrap_or(file)).collect();

    let mut private_files = BTreeSet::new();
    for file in files {
        let is_in_side_directory = project.is_side_directory(selection, &file.parent());
        // A file that another tool encrypts is meant to be committed.
        if project.encryption_tool(state, &file)?.is_some() {
            private_files.extend(local_files_beside(&file).filter(|_| !is_in_side_directory));
            continue;
        }
        let has_secret =
            secrets.may_have_uncommitted(&file) || file.file_name() == DOTENVX_KEYS_FILE;
        match repo.exposure(&file)? {
            GitExposure::Tracked => {
                todos.extend(tracked_file_todo(&secrets, &file, is_in_side_directory)?);
                private_files.extend(local_files_beside(&file).filter(|_| !is_in_side_directory));
            }
            GitExposure::CannotBeExcluded if has_secret => {
                todos.push(Todo::SecretFileCannotBeIgnored { file });
            }
            _ if is_in_side_directory && !has_secret => {}
            _ => {
                private_files.insert(file);
            }
        }
    }
    // In a project without env files, this is the one that `set` creates.
    if private_files.is_empty() {
        private_files.extend(TreePath::new(".env"));
    }

    // Frameworks tell their users to put secrets in these files, which may not exist yet.
    private_files
        .extend([".env.local", ".env.development.local"].into_iter().filter_map(TreePath::new));
    private_files.extend(container_files);

    let mut rules = Vec::new();
    for file in private_files {
        let pattern = name_pattern(&file);
        if rules.contains(&pattern) || repo.exposure(&file)? != GitExposure::Unignored {
            continue;
        }
        // A name such as `env` would also match directories of source code.
        let is_too_wide = !pattern.contains('.') || repo.tracks_match_of(&pattern)?;
        rules.push(if is_too_wide { git::ignore_rule(&file) } else { pattern });
    }
    Ok(rules)
}

/// The files that take a user's own values and secrets, in place of the committed `file`.
fn local_files_beside(file: &TreePath) -> impl Iterator<Item = TreePath> {
    let has_defaults = is_layer_name(file) && !is_for_one_machine(file);
    let names = [".env.local".to_owned(), format!("{}.local", file.file_name())];
    names.into_iter().filter(move |_| has_defaults).filter_map(|name| file.parent().join(name))
}

/// The pattern that matches `file` and similar files in all directories.
fn name_pattern(file: &TreePath) -> String {
    let name = file.file_name();
    if name.ends_with(".local") && name != ".env.local" { ".env.*.local" } else { name }.to_owned()
}

/// The files in which dotenvx keeps its private keys. They are next to the files that it encrypted.
fn dotenvx_key_files(project: &Project, state: &State) -> Vec<TreePath> {
    let is_dotenvx = |file: &&TreePath| state.encrypted_by(file) == Some(EncryptionTool::Dotenvx);
    let encrypted = state.files.keys().filter(is_dotenvx);
    let keys = encrypted.filter_map(|file| file.parent().join(DOTENVX_KEYS_FILE));
    keys.filter(|file| file.to_path(&project.repo().root).exists()).collect()
}

/// The to-do for a tracked file, unless it holds only defaults.
fn tracked_file_todo(
    secrets: &RealSecrets,
    file: &TreePath,
    is_in_side_directory: bool,
) -> Result<Option<Todo>> {
    let found = secrets.in_tracked_file(file)?;
    let has_keys = file.file_name() == DOTENVX_KEYS_FILE;
    let is_committed = has_keys || found.iter().any(|secret| secret.is_committed);
    let file = file.clone();
    if found.is_empty() && !has_keys && (is_in_side_directory || !is_for_one_machine(&file)) {
        return Ok(None);
    }
    Ok(Some(if has_keys || is_for_one_machine(&file) || is_deployed_alone(&file) {
        Todo::PrivateFileIsTracked { file, has_committed_secret: is_committed }
    } else {
        let keys = found.into_iter().map(|secret| secret.key).collect();
        Todo::SecretInTrackedFile { file, keys, is_committed }
    }))
}
