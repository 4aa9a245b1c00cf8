//! The text for the hints of `format`.

use super::Wording;
use crate::diagnostic::{FormatHint, SopsLayout, ToolEdit};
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
                 *.yaml, *.yml, *.toml, *.properties, *.ini or *.cfg"
                    .into()
            }
            Self::ResolveMergeConflict => {
                "the conflict markers are incomplete; delete them, or write them again with `git checkout --merge FILE`"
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
            Self::FlatKeySyntax => {
                r#"write the key as `git env list -f FILE` shows it, such as section.name or "section.with.dots".name"#.into()
            }
            Self::DoubleBackslash => r"write a backslash in a path as `\\`".into(),
            Self::NotIni => {
                "edit the file manually; snapshots keep it if the `files` setting lists it".into()
            }
            Self::EditAnchor { line } => format!(
                "change the key on line {line} instead; this affects every key that uses the \
                 YAML anchor"
            ),
            Self::EditWholeFile { path } => format!("use `git env edit {}`", shell_word(path)),
            Self::UseDotenvx { path, edit } => {
                // Without a value, `dotenvx set` asks for one, so the shell's history does not get it.
                let command = match edit {
                    ToolEdit::Any => "set KEY".into(),
                    ToolEdit::Set(key) => format!("set {}", shell_word(key)),
                    ToolEdit::Unset(key) => format!("del {}", shell_word(key)),
                };
                let file = shell_word(path);
                format!(
                    "change it with `dotenvx {command} -f {file}`, or move its values to git env \
                     with `git env import {file} --encrypt`"
                )
            }
            Self::UseSops { path, edit, layout } => sops_hint(path, edit, *layout),
            Self::InstallEncryptionTool { name } => format!(
                "install {name} in a directory on your PATH; a copy that git tracks is never run"
            ),
            Self::DecryptByHand { is_sops, path } => {
                let command = if *is_sops { "sops decrypt" } else { "dotenvx get -f" };
                format!("if you trust the file, `{command} {}` says more", shell_word(path))
            }
            Self::ProvideDotenvxKey => {
                "put the private key in .env.keys beside the file, or in DOTENV_PRIVATE_KEY".into()
            }
            Self::RaiseFetchTimeout => {
                "to wait longer, set `timeout` in the [references] table of .git-env.toml".into()
            }
            Self::OverrideCommandValue { key } => format!(
                "give the value with `git env set -f .env.local {}`, or put it in single quotes \
                 if it is not a command",
                shell_word(key)
            ),
            Self::UnlockGitCrypt => "run `git-crypt unlock` first".into(),
        }
    }
}

fn sops_hint(path: &str, edit: &ToolEdit, layout: SopsLayout) -> String {
    let file = shell_word(path);
    let types = match layout {
        SopsLayout::Nested => return format!("change it with `sops edit {file}`"),
        SopsLayout::DotenvWithOtherName => "--input-type dotenv --output-type dotenv ",
        SopsLayout::Dotenv | SopsLayout::Wrapped => "",
    };
    // `sops set` would put the value into the shell's history.
    let command = match edit {
        ToolEdit::Unset(key) if layout != SopsLayout::Wrapped => {
            format!("unset {types}{file} {}", shell_word(format!("[\"{key}\"]")))
        }
        _ => format!("edit {types}{file}"),
    };
    format!(
        "change it with `sops {command}`, or move its values to git env with \
         `git env import {file} --encrypt`"
    )
}
