//! The text for the notes and hints of `hub`.

use super::Wording;
use crate::diagnostic::{HubHint, HubNote, NotFollowed};
use crate::display::comma_list;
use crate::shell::shell_word;

impl Wording for HubNote {
    fn text(&self) -> String {
        match self {
            Self::AssignedFreePort { key, file } => {
                format!("{key} is local to each work tree, so it gets a free port in {file}")
            }
            Self::BorrowedSettings => String::from(
                "the source has not committed its .git-env.toml, so this work tree uses a copy of \
                 those settings, until a merge or an edit changes that file here",
            ),
            Self::DefaultCannotFollow { file, key } => format!(
                "the default of {key} in {file} still points at the old port; set {key} with `git \
                 env set`"
            ),
            Self::KeptOwnAddresses { file, keys } => format!(
                "these values in {file} were kept, because they point at this work tree's ports and \
                 the source's values would not: {}; to copy one anyway, use `git env hub sync KEY`",
                comma_list(keys)
            ),
            Self::RuleNotInSource { key } => format!(
                "the `local` setting of {key} on this branch was not used, because the source does \
                 not have it; review it with `git env hub sync --dry-run`, then run `git env hub sync`"
            ),
            Self::SkippedLayerOfOneTree { file } => format!(
                "{file} was skipped: it is a layer in only one of the two work trees; copy a key \
                 that is in use with `git env hub sync KEY`"
            ),
            Self::TreeHasOldKey { tree, directory, file, old, new } => {
                let file = file.as_ref().map(|file| format!("-f {} ", shell_word(file)));
                format!(
                    "the work tree {tree} still has {old}; when its code reads {new}, run `git -C {} \
                     env mv {}{} {} --apply`",
                    shell_word(directory),
                    file.unwrap_or_default(),
                    shell_word(old),
                    shell_word(new)
                )
            }
            Self::UrlKeepsOtherValue { file, url, key } => format!(
                "{url} in {file} still ends in another work tree's {key}; write ${{{key}}} there, or \
                 give {url} a `local` setting"
            ),
            Self::UsesBorrowedSettings { source } => {
                format!("this work tree borrows its settings from {source}")
            }
            Self::DerivedValue { key, file } => {
                format!("{key} is local to each work tree, so it gets its own value in {file}")
            }
            Self::EncryptedValuesNotChecked { file } => format!(
                "{file} cannot be decrypted now, so its values do not follow this work tree's \
                 ports; run `git env hub sync` when it can be decrypted"
            ),
            Self::NoFileForLocalValue { key } => format!(
                "{key} did not get its own value, because no layer that git ignores can override \
                 it; if the settings have `layers`, add .env.local to them, and run `git env hub sync`"
            ),
            Self::PortSharedByServices { key } => format!(
                "two services in one directory have different defaults for {key}, but can get only \
                 one value; give each service its own variable"
            ),
            Self::ValueNotDerived { key } => format!(
                "{key} did not get its own value: its `local` setting uses a variable that no layer \
                 sets, or a secret that can be neither referred to nor copied there; set it with \
                 `git env set`"
            ),
            Self::ValuesCannotFollow { file, keys } => format!(
                "these values in {file} still point at the old port, because they are \
                 encrypted secrets or no ignored layer can override them: {}; use a reference such \
                 as ${{DB_PORT}} instead of the number",
                comma_list(keys)
            ),
            Self::ValuesNotFollowed { file, keys, reason } => {
                let reason = match reason {
                    NotFollowed::Edited => "you have set or staged them",
                    NotFollowed::PortRemoved => "the port has no number now",
                    NotFollowed::SharedNumber => "two local ports had that number",
                };
                format!(
                    "these values in {file} keep the old port, because {reason}: {}",
                    comma_list(keys)
                )
            }
            Self::PortsCollide { port, other } => format!(
                "{port} gets the same number as {other}, and two servers cannot listen on one port"
            ),
            Self::LocalValueRedirected { key, file } => format!(
                "{key} is local to each work tree, so it goes into {file}, which git does not commit"
            ),
            Self::ValuesFollowPorts { file, keys } => {
                format!(
                    "these values in {file} follow this work tree's ports: {}",
                    comma_list(keys)
                )
            }
            Self::CreatedSymlink { file, destination } => {
                format!("{file} is a link to {destination}, as in the source")
            }
            Self::KeptKeysNotInSource { file, keys } => {
                format!(
                    "these keys were kept in {file}, although the source does not have them: {}",
                    comma_list(keys)
                )
            }
            Self::LocalKeysMissing { file, keys } => format!(
                "these keys were not copied, because they are local to each work tree: {}; \
                 {file} does not have them yet, so set them there",
                comma_list(keys)
            ),
            Self::LocalKeysNotCopied { keys } => {
                format!(
                    "these keys were not copied, because they are local to each work tree: {}",
                    comma_list(keys)
                )
            }
            Self::NoFilesToCopy => String::from(
                "nothing to copy: no matching config file was found among the files that git \
                 ignores",
            ),
            Self::NoFreePort { key } => {
                format!("no free port was found for {key}, so it was not changed")
            }
            Self::SkippedFileWithoutDirectory { file } => {
                format!("{file} was skipped: its directory does not exist in this work tree")
            }
            Self::SkippedTrackedFile { file } => {
                format!("{file} was skipped: git tracks it in this work tree")
            }
            Self::SkippedUnreadableFile { file, cause } => format!("{file} was skipped: {cause}"),
        }
    }
}

impl Wording for HubHint {
    fn text(&self) -> String {
        match self {
            Self::AddMember => String::from(
                "add a work tree with `git worktree add`, or a repository with `git env hub \
                 add PATH`",
            ),
            Self::AvailableMembers { names } => format!(
                "members of the hub: {}; add a repository with `git env hub add PATH`",
                comma_list(names)
            ),
            Self::ChangeSettingsInSource => String::from(
                "make the change there and run `git env hub sync` here, or commit .git-env.toml \
                 there and merge it first",
            ),
            Self::RenameInSourceFirst => String::from(
                "apply the same rename there first; `git env mv OLD NEW --apply` here then takes \
                 the new settings from there",
            ),
            Self::ChooseSourceOrTarget => String::from(
                "name a target with `--to` or `--all`, or another source with `--from`; `git \
                 env hub list` shows the members",
            ),
            Self::NameSource => String::from("name the source with `--from`"),
            Self::RemoveWorktreeWithGit => {
                String::from("to delete the work tree and its files, use `git worktree remove`")
            }
            Self::RepairOrPruneWorktree => String::from(
                "run `git worktree repair` if the work tree was moved, or `git worktree prune` if \
                 it was deleted",
            ),
            Self::UpdateMovedRepository => String::from(
                "add the repository's new path with `git env hub add`, or remove it with `git env \
                 hub remove`",
            ),
        }
    }
}
