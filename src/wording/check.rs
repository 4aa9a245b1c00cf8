//! The text for the hints of `check`.

use super::Wording;
use crate::config::SETTINGS_FILE;
use crate::diagnostic::CheckHint;
use crate::shell::shell_word;

impl Wording for CheckHint {
    fn text(&self) -> String {
        match self {
            Self::AddKeysFromTemplate => {
                "run `git env template fill` to add the missing variables from the template".into()
            }
            Self::AddKeysToTemplate => {
                "run `git env template update` to add the variables to the template, without values"
                    .into()
            }
            Self::AddToGitignore => "add the file to .gitignore, or run `git env init`".into(),
            Self::CommitIgnoredFile { path } => format!("run `git add -f {}`", shell_word(path)),
            Self::EncryptWithTool { tool } => format!("encrypt the value with {tool}"),
            Self::RemoveBrowserPrefix => format!(
                "remove the prefix from the name; if the value is meant to be public, set \
                 `secret = false` for it under [vars] in {SETTINGS_FILE}"
            ),
            Self::RemoveOrAddReader => {
                "delete the line, or grant access with `git env key add`".into()
            }
            Self::RestrictPermissions { path } => format!("run `chmod 600 {}`", shell_word(path)),
            Self::RewriteValue { name } => format!(
                "set the value again with `git env set {}`, which quotes it correctly",
                shell_word(name)
            ),
            Self::SetRequiredVariable { name, description } => {
                let advice = format!("set it with `git env set {}`", shell_word(name));
                match description {
                    Some(description) => format!("{}; {advice}", description.trim_end_matches('.')),
                    None => advice,
                }
            }
            Self::SimilarVariableIsSet { name, similar } => {
                format!("{similar} is set; is that a typo for {name}?")
            }
            Self::StartWithGitEnv => "start the app with `git env run` or as a service".into(),
            Self::UntrackFile { path } => format!(
                "add the file to .gitignore, and remove it from git with `git rm --cached {}`",
                shell_word(path)
            ),
            Self::VariableDescription { name, description } => format!("{name}: {description}"),
        }
    }
}
