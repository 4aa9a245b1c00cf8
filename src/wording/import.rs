//! The text for the notes and hints of `import`.

use super::text::Wording;
use crate::diagnostic::{ImportHint, ImportNote};
use crate::display::comma_list;
use crate::shell::shell_word;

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
            Self::OutsideReferences { keys } => format!(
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
            Self::EncryptOrMoveAside { file, is_tracked, is_source } => {
                let (old, file) = (shell_word(format!("{file}.old")), shell_word(file));
                let git = if *is_tracked { "git " } else { "" };
                let first = if *is_source { "run" } else { "first run" };
                format!(
                    "add `--encrypt` for an encrypted layer; for a plain file, {first} `{git}mv \
                     {file} {old} && git env import {old} -f {file} --apply`"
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
