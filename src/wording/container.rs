//! The text for the notes and hints of a project that is read without git.

use super::Wording;
use crate::config::SETTINGS_FILE;
use crate::diagnostic::{ContainerHint, ContainerNote};
use crate::shell::shell_word;

pub(super) const WORKS_WITHOUT_GIT: &str =
    "`run`, `get`, `list`, `export`, `check`, `explain` and `show` also work without git";

impl Wording for ContainerNote {
    fn text(&self) -> String {
        match self {
            Self::NotCheckedWithoutGit => String::from(
                "not checked without git: which files are tracked, ignored or readable by others, \
                 and the warnings about keys and values that are not committed",
            ),
            Self::ParentsNotSearched => format!(
                "this directory has no config file and is not in a repository; to use the files of \
                 a parent directory, put a {SETTINGS_FILE} there"
            ),
            Self::RevealNotLogged => {
                "the audit log does not record this, because the git directory is read-only".into()
            }
        }
    }
}

impl Wording for ContainerHint {
    fn text(&self) -> String {
        match self {
            Self::AddEnvironmentFile { example } => format!(
                "check the name in `-e` or GIT_ENV, and that its file is committed and copied; if \
                 the shared values are enough, create {}",
                example.as_ref().map_or("a layer for it".into(), |file| format!("an empty {file}"))
            ),
            Self::CopyConfigFiles => String::from(
                "run the command in the project's directory; for an image, check WORKDIR, COPY and \
                 .dockerignore",
            ),
            Self::GiveReadersKey => String::from(
                "put the private key of a reader in GIT_ENV_KEY, or the path of its file in \
                 GIT_ENV_IDENTITY",
            ),
            Self::LeaveOutUnreadableFile => String::from(
                "if a developer's own file was copied into an image, list it in .dockerignore; \
                 otherwise let this user read it",
            ),
            Self::SettleConflictInClone => String::from(
                "settle the conflict in a clone of the repository, and copy the file again",
            ),
            Self::AllowFile { path } => {
                format!("if you trust it, set GIT_ENV_ALLOW_FILES={}", shell_word(path))
            }
            Self::AllowReferences => String::from(
                "read the references with `git-env reference list`, and name their variables in \
                 GIT_ENV_ALLOW_REFERENCES, as in 'DB_PASSWORD,STRIPE_*'",
            ),
            Self::DeclareSafeDirectory => format!(
                "if you trust its owner, add it to git's `safe.directory`; {WORKS_WITHOUT_GIT}"
            ),
            Self::GiveProjectOneOwner => String::from(
                "if that directory is your project, give its files one owner, or run the command \
                 there",
            ),
            Self::OpenFileWithGit => String::from(
                "only git can tell whether the file came with the clone; run the command once with \
                 git, or leave .git out of the image",
            ),
        }
    }
}
