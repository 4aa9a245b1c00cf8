//! The text for the notes and hints of `scan`.

use super::Wording;
use crate::diagnostic::{ScanHint, ScanNote};
use crate::shell::shell_word;

impl Wording for ScanNote {
    fn text(&self) -> String {
        match self {
            Self::ConfigFileUnreadable { cause } => {
                format!("{cause}; the scan may miss secrets that were recently added to that file")
            }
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
            Self::FetchMissingBlob => "in a partial clone, fetch it with \
                 `git fetch --refetch --no-filter`; otherwise check the repository with `git fsck`"
                .into(),
            Self::ListFingerprints => "`git env scan` prints each finding's fingerprint".into(),
            Self::StageAgainAfterBisect => {
                "wait until the bisect has ended, run `git add` again, and then commit".into()
            }
        }
    }
}
