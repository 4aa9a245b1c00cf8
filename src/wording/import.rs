//! The text for the notes and hints of `import`.

use super::text::Wording;
use crate::diagnostic::{FileReplacement, ImportHint, ImportNote};
use crate::display::comma_list;
use crate::shell::shell_word;

const ENCRYPT: &str = "add `--encrypt` to import into an encrypted layer, whose values the app gets \
                       from `git env run`";

impl Wording for ImportNote {
    fn text(&self) -> String {
        match self {
            Self::SkippedToolKeys { keys } => {
                format!(
                    "not imported, because they belong to dotenvx or sops: {}",
                    comma_list(keys)
                )
            }
            Self::SkippedNulls { keys } => {
                format!("not imported, because the value is null: {}", comma_list(keys))
            }
            Self::RepeatedKeys { keys } => format!(
                "the input has several values for {}, and the last one is imported",
                comma_list(keys)
            ),
            Self::BackslashesKept { keys } => format!(
                "`\\\\` and `\\t` are not escapes in a dotenv file; if they were meant as escapes \
                 in {}, import a JSON export instead",
                comma_list(keys)
            ),
            Self::ReferencesExpanded { keys } => format!(
                "the app's loader expands no references, so those in {} are replaced by their \
                 present values",
                comma_list(keys)
            ),
            Self::NotInCurrentEnvironment { file, current, other } => {
                let start = format!("{file} is not a layer of the current environment, {current}");
                match other {
                    Some(name) => {
                        format!("{start}; add `-e {}` to use its values", shell_word(name))
                    }
                    None => format!("{start}, so the app does not get its values"),
                }
            }
            Self::OutsideReferences { keys, is_protected: true } => format!(
                "`$` starts a reference in {}, as it does in the source; if it was meant as text, \
                 enter the value again with `git env set KEY`",
                comma_list(keys)
            ),
            Self::OutsideReferences { keys, is_protected: false } => format!(
                "`$` starts a reference in {}; if it was meant as text, put the value in single \
                 quotes, or import a JSON export instead",
                comma_list(keys)
            ),
            Self::ReplacesOwnValues { file, keys, is_staged } => format!(
                "the import replaces your own value of {} in {file}{}",
                comma_list(keys),
                if *is_staged { "; keep a value with `git env reset KEY`" } else { "" }
            ),
            Self::SourceIsOverridden { source, file } => format!(
                "{source} is not changed; {file} wins over it, so later changes to these keys in \
                 {source} will not reach the app"
            ),
            Self::SourceHasPlainSecrets { source } => {
                format!("{source} is not changed, and still holds secrets in plain text")
            }
        }
    }
}

impl Wording for ImportHint {
    fn text(&self) -> String {
        match self {
            Self::SupportedFormats => "import reads KEY=VALUE lines, a flat JSON object, a JSON \
                                       list of names and values, or a file of dotenvx or sops"
                .into(),
            Self::ExportAsJson => "change that line, or import a JSON export instead".into(),
            Self::NameSyntax => {
                "a name has only letters, digits, `_`, `.` and `-`, and does not look like a secret"
                    .into()
            }
            Self::SetSingleValue => "pipe a single value into `git env set KEY`".into(),
            Self::DecryptOrExport => "copy its values with `git env decrypt`, or from another \
                                      project with `git env export --reveal --format json`"
                .into(),
            Self::ImportEncryptedFile => {
                "import the encrypted file itself, on a machine that has its key".into()
            }
            Self::RunCommandsWithDotenvx => "if you trust the file, import the result of its \
                                             commands with `dotenvx get --strict -f FILE | git env import -`"
                .into(),
            Self::NameTarget => {
                "to copy them to another layer, add `--encrypt`, `-e ENV` or `-f FILE`".into()
            }
            Self::AllowReferences => "an imported reference to a secret manager is fetched only \
                                      after you have allowed it with `git env reference allow`"
                .into(),
            Self::Encrypt => ENCRYPT.into(),
            Self::EncryptOrReplace(replacement) => {
let FileReplacement { file, plain, copy, ignore_rule, is_tracked, is_source } = &**replacement;
                let [file, plain, copy] = [file, plain, copy].map(shell_word);
                // Only the last step touches the file, so a failure leaves the app its values.
                let mut steps = vec![format!("git env import {file} -f {plain} --apply")];
                if let Some((ignore_file, rule)) = ignore_rule {
                    let (ignore_file, rule) = (shell_word(ignore_file), shell_word(rule));
                    steps.push(format!("printf '\\n%s\\n' {rule} >> {ignore_file}"));
                }
                steps.push(format!("cp {file} {copy}"));
                if *is_tracked {
                    steps.push(format!("git rm --cached {file}"));
                }
                steps.push(format!("mv {plain} {file}"));
                format!(
                    "{ENCRYPT}; or make {file} a plain file that git ignores, {}with `{}`, and \
                     delete {copy} when the app works",
                    if *is_source { "" } else { "before this import, " },
                    steps.join(" && ")
                )
            }
            Self::KeepSourceOrEncrypt { source, file } => format!(
                "{file} stays on this machine, so keep {source} while others need it; to move the \
                 whole team, run `git env import {} --encrypt` instead",
                shell_word(source)
            ),
            Self::ShareAndRemoveSource { source, file, is_tracked, is_staged } => format!(
                "{}add each teammate with `git env key add NAME KEY`, commit {file}, and when \
                 nothing reads {source} any more, run `{}rm {}`",
                if *is_staged { "after that, " } else { "" },
                if *is_tracked { "git " } else { "" },
                shell_word(source)
            ),
        }
    }
}
