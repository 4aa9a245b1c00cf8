//! The text for the hints of `check`.

use super::Wording;
use crate::config::SETTINGS_FILE;
use crate::diagnostic::CheckHint;
use crate::shell::shell_word;

impl Wording for CheckHint {
    fn text(&self) -> String {
        match self {
            Self::AddKeysToTemplate => {
                "run `git env template update` to add the variables to the template, without values"
                    .into()
            }
            Self::AddToGitignore => "add the file to .gitignore, or run `git env init`".into(),
            Self::CommitIgnoredFile { path } => format!("run `git add -f {}`", shell_word(path)),
            Self::EncryptWithTool { tool } => format!("encrypt the value with {tool}"),
            Self::GenerateAppKey { directory } => {
                let place = directory.as_ref().map(|it| format!(" in {it}")).unwrap_or_default();
                format!("run `php artisan key:generate`{place}")
            }
            Self::MoveSecret { path, is_layer } => {
                format!("move the value to {path}{}", unread_file_advice(*is_layer))
            }
            Self::ReplaceCommittedSecret { path, is_layer } => format!(
                "the value is in git's history, so replace it, and keep the new one in {path}{}",
                unread_file_advice(*is_layer)
            ),
            Self::ReplaceCopiedSecret { path } => format!(
                "{path} has the same value, which is in git's history; give {path} a new one, and \
                 commit only a value that protects nothing"
            ),
            Self::RemoveBrowserPrefix => format!(
                "remove the prefix from the name; if the value is meant to be public, set \
                 `secret = false` for it under [vars] in {SETTINGS_FILE}"
            ),
            Self::RemoveOrAddReader => {
                "delete the line, or grant access with `git env key add NAME`".into()
            }
            Self::RestrictPermissions { path } => format!("run `chmod 600 {}`", shell_word(path)),
            Self::RewriteValue { name } => format!(
                "set the value again with `git env set {}`, which quotes it correctly",
                shell_word(name)
            ),
            Self::SetRequiredVariable { name, description, is_secret } => {
                let mut advice = format!("set it with `git env set {}`", shell_word(name));
                if *is_secret {
                    advice += ", and add `--generate` if any random value will do";
                }
                match description {
                    Some(description) => format!("{}; {advice}", description.trim_end_matches('.')),
                    None => advice,
                }
            }
            Self::SimilarVariableIsSet { name, similar } => {
                format!("{similar} is set; is that a typo for {name}?")
            }
            Self::StartWithGitEnv => "start the app with `git env run` or as a service".into(),
            Self::UntrackFile { path, has_committed_secret } => format!(
                "add the file to .gitignore, and remove it from git with `git rm --cached {}`{}",
                shell_word(path),
                if *has_committed_secret { "; then replace its secrets" } else { "" }
            ),
            Self::VariableDescription { name, description } => format!("{name}: {description}"),
        }
    }
}

/// How to give an app the values of a `.local` file, unless that file is a layer already.
fn unread_file_advice(is_layer: bool) -> &'static str {
    if is_layer {
        return "";
    }
    "; the app does not load that file, so list it in the `layers` setting, and start the app with \
     `git env run` or as a service"
}
