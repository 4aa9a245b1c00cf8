//! The reasons why an archive, or a member of it, is not scanned.

use std::fmt;

/// None of these is an error. Harmless files are encrypted, damaged or huge too, and the user can
/// do nothing to make them readable, so they must not block a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unopened {
    Encrypted,
    Damaged,
    /// It has the name of the format or of the compression method.
    Unsupported(&'static str),
    /// The start of a zip archive was not found, because too much other data comes before it.
    LongPrefix,
    TooDeep,
    TooLarge,
    TooManyMembers,
    TooManySecrets,
}

impl fmt::Display for Unopened {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unsupported(format) => {
                return write!(f, "it is packed with {format}, which git env cannot unpack");
            }
            Self::Encrypted => "it is encrypted",
            Self::Damaged => "it is damaged, so only a part of it could be unpacked",
            Self::LongPrefix => "it ends with a zip archive whose start was not found",
            Self::TooDeep => "it is an archive inside 8 levels of other archives",
            Self::TooLarge => {
                "it unpacks to more than 256 MB plus 100 times its size, so the scan stopped there"
            }
            Self::TooManyMembers => "it has more than 500,000 members, so the scan stopped there",
            Self::TooManySecrets => "it has too many secrets to list, so the scan stopped early",
        })
    }
}
