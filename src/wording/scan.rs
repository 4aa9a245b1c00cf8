//! The text for the notes and hints of `scan`.

use super::Wording;
use crate::diagnostic::{ScanHint, ScanNote};
use crate::display::pluralize;
use crate::shell::shell_word;

impl Wording for ScanNote {
    fn text(&self) -> String {
        match self {
            Self::ConfigFileUnreadable { cause } => {
                format!("{cause}; the scan may miss secrets that were recently added to that file")
            }
            Self::ObjectsMissing { count, has_trees } => format!(
                "the scan is incomplete, because this clone lacks {}{}",
                if *has_trees { "at least " } else { "" },
                pluralize(*count, "object")
            ),
        }
    }
}

impl Wording for ScanHint {
    fn text(&self) -> String {
        match self {
            // Without `-v`, git would keep the diff that an earlier `-v` has put into the file.
            Self::EditKeptMessage { file } => format!(
                "your message is kept until the next commit; to edit it, commit again with \
                 `-e -v -F {}`",
                shell_word(file)
            ),
            Self::FetchMissingObjects { remote } => format!(
                "get the missing objects with `git fetch --refetch --no-filter {}`, and scan again",
                shell_word(remote)
            ),
            Self::RepairMissingObjects => "`git fsck` lists the missing objects, and \
                 `git fetch --refetch` gets those that the remote has"
                .into(),
            Self::ListFingerprints => "`git env scan` prints each finding's fingerprint".into(),
            Self::StageAgainAfterBisect => {
                "wait until the bisect has ended, run `git add` again, and then commit".into()
            }
        }
    }
}
