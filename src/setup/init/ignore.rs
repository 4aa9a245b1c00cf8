//! Plans the `.gitignore` rules that keep env files out of git, for everyone who clones the
//! project.

use super::todo::Todo;
use crate::display::comma_list;
use crate::error::Result;
use crate::format::{EncryptionTool, FileFormat};
use crate::fs::TreePath;
use crate::git::{self, GitExposure};
use crate::project::{Project, Selection};
use crate::resolve::is_layer_name;
use crate::store::State;
use crate::value::Content;

const GITIGNORE: &str = ".gitignore";
const DOTENVX_KEYS: &str = ".env.keys";
/// These files get a rule even if they do not exist yet.
const COMMON_FILES: [&str; 3] = [".env", ".env.local", ".env.development.local"];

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

/// The rules to add, so that git ignores each env file that is not committed on purpose.
fn missing_rules<'a>(
    project: &Project,
    selection: &Selection,
    new_files: impl Iterator<Item = &'a TreePath>,
    todos: &mut Vec<Todo>,
) -> Result<Vec<String>> {
    let repo = project.repo();
    let state = project.load_all_files(selection, &[])?;
    let redactor = project.redactor_for_state(selection, &state)?;
    let is_private_layer =
        |file: &&TreePath| is_layer_name(file) && !FileFormat::of(file).is_meant_to_be_committed();
    let mut candidates: Vec<_> = COMMON_FILES.iter().filter_map(TreePath::new).collect();
    candidates.extend(state.files.keys().filter(is_private_layer).cloned());
    candidates.extend(new_files.cloned());
    candidates.extend(dotenvx_key_files(project, &state));

    let mut files_to_ignore = Vec::new();
    // The patterns that would also match a file that is committed on purpose.
    let mut too_broad = Vec::new();
    for file in candidates {
        // A file that another tool encrypts is meant to be committed.
        if project.encryption_tool(&state, &file)?.is_some() {
            too_broad.push(name_pattern(&file));
            continue;
        }
        let has_secret = state.document(&file).is_ok_and(|document| {
            document.entries.iter().any(|entry| redactor.masks_entry(&document, entry))
        });
        let has_secret = has_secret || file.file_name() == DOTENVX_KEYS;
        let exposure = repo.exposure(&file)?;
        if has_secret
            && let Some(todo) = exposed_secret_todo(&file, &exposure)
            && !todos.contains(&todo)
        {
            todos.push(todo);
        }
        match exposure {
            // A tracked file without secrets holds defaults, and is committed on purpose.
            GitExposure::Tracked if !has_secret => too_broad.push(name_pattern(&file)),
            GitExposure::Tracked if !repo.would_ignore(&file)? => files_to_ignore.push(file),
            GitExposure::Unignored => files_to_ignore.push(file),
            _ => {}
        }
    }

    let mut rules = Vec::new();
    for file in files_to_ignore {
        let pattern = name_pattern(&file);
        let rule = if too_broad.contains(&pattern) { git::ignore_rule(&file) } else { pattern };
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    Ok(rules)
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
    let keys = encrypted.filter_map(|file| file.parent().join(DOTENVX_KEYS));
    keys.filter(|file| file.to_path(&project.repo().root).exists()).collect()
}

/// The to-do for a file with a secret, if git can commit the file despite a new ignore rule.
fn exposed_secret_todo(file: &TreePath, exposure: &GitExposure) -> Option<Todo> {
    match exposure {
        GitExposure::Tracked => Some(Todo::SecretFileIsTracked { file: file.clone() }),
        GitExposure::CannotBeExcluded => {
            Some(Todo::SecretFileCannotBeIgnored { file: file.clone() })
        }
        _ => None,
    }
}
