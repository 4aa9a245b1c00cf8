//! The text for the notes and hints of `template`.

use super::Wording;
use crate::diagnostic::{TemplateHint, TemplateNote};
use crate::display::comma_list;

impl Wording for TemplateNote {
    fn text(&self) -> String {
        match self {
            Self::KeyLeftBlank { template, line, key, cause } => {
                format!("{template}:{line}: {key} is left blank: {cause}")
            }
            Self::KeysWithoutValue { keys } => {
                format!("still without a real value: {}", comma_list(keys))
            }
            Self::AnswerFileUnreadable { key } => {
                format!("cannot read a value for {key} from that file")
            }
            Self::TemplateIsIgnored { path, file_name } => {
                format!("git ignores {path}; to commit it, add `!{file_name}` to .gitignore")
            }
        }
    }
}

impl Wording for TemplateHint {
    fn text(&self) -> String {
        match self {
            Self::CreateTemplate => {
                "create a template from your keys with `git env template update`"
            }
            Self::SetMissingValues => "set each value with `git env set KEY`",
            Self::AllowEachFile => "allow each file in the directory separately",
        }
        .into()
    }
}
