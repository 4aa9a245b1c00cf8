//! The text for the hints of `format`.

use super::Wording;
use crate::diagnostic::FormatHint;
use crate::shell::shell_word;

impl Wording for FormatHint {
    fn text(&self) -> String {
        match self {
            Self::MaskNeedsWholeFile => {
                "give the real value; a redacted secret is left unchanged only when you \
                 replace the whole file, as `git env edit` does"
                    .into()
            }
            Self::SupportedFileNames => {
                "the file name selects the format: .env, .env.NAME, NAME.env, *.json, *.jsonc, \
                 *.yaml, *.yml or *.toml"
                    .into()
            }
            Self::ResolveMergeConflict => {
                "keep one line for each name, delete git's conflict markers, and `git add` the file"
                    .into()
            }
            Self::ReplaceUnencryptedLine => {
                "delete the line, and add the value with `git env set -f FILE KEY`".into()
            }
            Self::DeleteDuplicateLine => "delete one of the two lines".into(),
            Self::RestoreDamagedFileWithGit => {
                "`git diff` and `git log -p` show who changed the file, and git can restore an \
                 earlier version"
                    .into()
            }
            Self::Upgrade => "upgrade git env; nothing was changed".into(),
            Self::ListBackups => {
                "`git env backup list` shows the earlier versions of the file".into()
            }
            Self::SaveAsUtf8OrRestore => {
                "save the file as UTF-8, or restore an earlier version with \
                 `git env restore`"
                    .into()
            }
            Self::SaveAsUtf8 => "save the file as UTF-8 first".into(),
            Self::EditByHand => "edit the file manually".into(),
            Self::CloseQuoteOrRestore => {
                "add the closing quote, or restore an earlier version with \
                 `git env restore`"
                    .into()
            }
            Self::SetTableKeysSeparately => "set each key of the table separately".into(),
            Self::StartKeyWithDocumentIndex => {
                "start the key with the index of a document, as in [0].metadata.name".into()
            }
            Self::UnsetInsteadOfNull => "remove the key with `git env unset`".into(),
            Self::KeyPathSyntax => {
                r#"write the key as a.b, servers[0].host or "key.with.dots""#.into()
            }
            Self::EditAnchor { line } => format!(
                "change the key on line {line} instead; this affects every key that uses the \
                 YAML anchor"
            ),
            Self::EditWholeFile { path } => format!("use `git env edit {}`", shell_word(path)),
            Self::UseDotenvx { path } => {
                let file = shell_word(path);
                format!(
                    "use `dotenvx run -f {file} -- COMMAND` or `dotenvx set KEY VALUE -f {file}`"
                )
            }
            Self::UseSops { path } => {
                let file = shell_word(path);
                format!("use `sops decrypt {file}` or `sops edit {file}`")
            }
            Self::UnlockGitCrypt => "run `git-crypt unlock` first".into(),
        }
    }
}
