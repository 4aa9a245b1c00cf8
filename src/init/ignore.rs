//! Has git ignore the env files, for everyone who clones the project.

use crate::error::Result;
use crate::format::{EncryptionTool, is_encrypted};
use crate::fs::TreePath;
use crate::git::Exposure;
use crate::layers::is_layer_name;
use crate::notes::listed;
use crate::shell::shell_word;
use crate::store::State;
use crate::value::Content;
use crate::workspace::Workspace;

pub const FILE: &str = ".gitignore";
const DOTENVX_KEYS: &str = ".env.keys";

/// The ignore rule for `file` and others of its kind.
fn rule_for(file: &TreePath) -> String {
    let name = file.name();
    if name.ends_with(".local") && name != ".env.local" { ".env.*.local" } else { name }.to_owned()
}

/// The files in which dotenvx keeps the private keys, beside the files that it has encrypted.
fn dotenvx_key_files(workspace: &Workspace, state: &State) -> Vec<TreePath> {
    let is_dotenvx = |file: &&TreePath| state.encrypted_by(file) == Some(EncryptionTool::Dotenvx);
    let encrypted = state.files.keys().filter(is_dotenvx);
    let keys = encrypted.filter_map(|file| file.folder().join(DOTENVX_KEYS));
    keys.filter(|file| file.under(&workspace.repo().root).exists()).collect()
}

/// The new `.gitignore` and a few words on it, if it lacks a rule. `new` files are about to be made.
pub fn plan<'a>(
    workspace: &Workspace,
    new: impl Iterator<Item = &'a TreePath>,
    todos: &mut Vec<String>,
) -> Result<Option<(Content, String)>> {
    let (repo, state) = (workspace.repo(), workspace.survey(&[])?);
    let redactor = workspace.redactor_of(&state)?;
    let usual = [".env", ".env.local", ".env.development.local"]
        .map(|name| TreePath::new(name).unwrap_or_default());
    let (mut rules, mut shared) = (Vec::new(), Vec::new());
    for file in usual
        .iter()
        .cloned()
        .chain(
            state.files.keys().filter(|file| is_layer_name(file) && !is_encrypted(file)).cloned(),
        )
        .chain(new.cloned())
        .chain(dotenvx_key_files(workspace, &state))
    {
        // Git is meant to track a file that another tool encrypts.
        if workspace.encryption_tool(&state, &file)?.is_some() {
            shared.push(rule_for(&file));
            continue;
        }
        let has_secret = state.document(&file).is_ok_and(|document| {
            document.entries.iter().any(|entry| redactor.hides(&document, entry))
        });
        let has_secret = has_secret || file.name() == DOTENVX_KEYS;
        let (rule, exposure) = (rule_for(&file), repo.exposure(&file)?);
        let todo = match exposure {
            Exposure::Tracked if has_secret => format!(
                "git tracks {file}, which holds a secret; take it out with `git rm --cached {}`, and change that secret",
                shell_word(&file)
            ),
            Exposure::Included if has_secret => {
                format!("a `!` rule keeps git from ignoring {file}, which holds a secret")
            }
            _ => String::new(),
        };
        todos.extend((!todo.is_empty() && !todos.contains(&todo)).then_some(todo));
        match exposure {
            // Defaults without secrets are committed on purpose, and a rule for their name would hide others like them.
            Exposure::Tracked if !has_secret => shared.push(rule),
            Exposure::Unignored => rules.push((rule, file)),
            Exposure::Tracked if !repo.would_ignore(&file)? => rules.push((rule, file)),
            _ => {}
        }
    }
    let mut lines = Vec::new();
    for (rule, file) in rules {
        let line = if shared.contains(&rule) { crate::git::ignore_rule(&file) } else { rule };
        lines.extend((!lines.contains(&line)).then_some(line));
    }
    if lines.is_empty() {
        return Ok(None);
    }
    let bytes = workspace
        .store
        .read_file(&TreePath::new(FILE).unwrap_or_default())?
        .unwrap_or_default()
        .expose()
        .to_vec();
    let heading = &["", "# Config that is not for sharing"][usize::from(bytes.is_empty())..];
    let added: Vec<_> = heading.iter().copied().chain(lines.iter().map(String::as_str)).collect();
    let bytes = crate::git::with_rules(bytes, &added);
    Ok(Some((Content::new(bytes), format!("{} into {FILE}", listed(lines)))))
}
