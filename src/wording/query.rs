//! The text for the notes and hints of `query`.

use super::Wording;
use crate::diagnostic::{QueryHint, QueryNote};
use crate::display::{comma_list, pluralize};
use crate::shell::shell_word;

impl Wording for QueryNote {
    fn text(&self) -> String {
        match self {
            Self::ChangeRecordUnreadable { cause } => {
                format!("{cause}; the affected log entries show only names, and no values")
            }
            Self::CheckFailed { cause } => format!("the variables could not be checked: {cause}"),
            Self::KeysInPackage { keys, package } => {
                format!("using the package {package} for {}", comma_list(keys))
            }
            Self::OverrideReachesPackages { key, packages } => format!(
                "a temporary override holds for the whole work tree, so it replaces {key} in {}",
                comma_list(packages)
            ),
            Self::LoaderPrefersShellValue { key, loader } => format!(
                "your shell sets {key} too, and {loader} uses the shell's value unless git \
                 env starts the app"
            ),
            Self::RevisionSettingsIgnored { cause } => {
                format!("the settings of a revision are not used: {cause}")
            }
            Self::SnapshotHidesRevision { word } => format!(
                "{word} is both a snapshot and a git revision, and the snapshot is used; for the \
                 revision, write {}",
                shell_word(format!("{word}~0"))
            ),
            Self::StagedChangeNotShown { file } => format!(
                "a change to {file} is staged, and is not shown until you run `git env apply`"
            ),
        }
    }
}

impl Wording for QueryHint {
    fn text(&self) -> String {
        match self {
            Self::ChoosePackage { command, key, selectors, environment, reveals, is_new } => {
                let mut rest = shell_word(key).to_string();
                if let Some(environment) = environment {
                    rest += &format!(" -e {}", shell_word(environment));
                }
                if *reveals {
                    rest += " --reveal";
                }
                let commands: Vec<_> = selectors
                    .iter()
                    .map(|name| format!("`git env {command} -s {} {rest}`", shell_word(name)))
                    .collect();
                let mut text = format!("choose a package: {}", commands.join(" or "));
                if matches!(*command, "set" | "unset") {
                    let value = if *command == "set" { "your value and " } else { "your " };
                    text += &format!(", with {value}other options as before");
                }
                if *is_new {
                    text += "; to write to this directory anyway, use `-f FILE`, such as `-f .env`";
                }
                text
            }
            Self::ListOtherFiles { files } => {
                format!("there is config in {}; name a file with -f", comma_list(files))
            }
            Self::KeyInSubdirectory { files, directory, service } => {
                let mut text = format!(
                    "the variable is set in {}; go to {} first",
                    comma_list(files),
                    shell_word(directory)
                );
                if let Some(service) = service {
                    text += &format!(", or add `-s {}`", shell_word(service));
                }
                text
            }
            Self::ListOtherWorktreeSnapshots { count } => {
                format!("`--all` also shows {} of other work trees", pluralize(*count, "snapshot"))
            }
            Self::RepeatWithReveal => String::from("print it with `--reveal`"),
            Self::RestoreDeletedFile { file } => {
                format!(
                    "{file} was deleted; restore it with `git env restore -f {}`",
                    shell_word(file)
                )
            }
            Self::RevealFileWithSyntaxError => String::from(
                "secrets cannot be redacted in a file with a syntax error; use `--reveal` to \
                 show the file with its secrets",
            ),
            Self::RevealVariable { key } => {
                format!("print it with `git env get {} --reveal`", shell_word(key))
            }
            Self::CompareSinceMergeBase => String::from(
                "the second end may only be older than the first; `git env diff A...B`, with three \
                 dots, shows only what B has changed",
            ),
            Self::Unshallow => String::from(
                "this clone is shallow; `git fetch --unshallow` gets the older commits",
            ),
            Self::SyncMissingFiles => String::from(
                "copy the missing files with `git env hub sync`; run `git env hook install \
                 --worktrees` to copy them into each new work tree",
            ),
        }
    }
}
