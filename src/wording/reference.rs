//! The text for the notes and hints about references to secret managers.

use super::Wording;
use crate::diagnostic::{ReferenceHint, ReferenceNote};

impl Wording for ReferenceNote {
    fn text(&self) -> String {
        match self {
            Self::HiddenByOverride { key } => format!(
                "{key} is a reference to a secret manager, which is not fetched while this \
                 override exists"
            ),
        }
    }
}

impl Wording for ReferenceHint {
    fn text(&self) -> String {
        String::from(match self {
            Self::Allow => {
                "read the references with `git env reference list`, and then allow them with \
                 `git env reference allow`"
            }
            Self::AllowPlainValue => {
                "change the secret in the secret manager, or use `set` or `import` with `--allow \
                 plain` to store the value in the file"
            }
            Self::RunInsteadOfExportFile => {
                "give the values to the program with `git env run`, or use `--no-secrets` to \
                 write the other variables"
            }
        })
    }
}
