//! The text for the notes and hints of `template`.

use super::Wording;
use crate::diagnostic::{TemplateHint, TemplateNote};
use crate::display::comma_list;

impl Wording for TemplateNote {
    fn text(&self) -> String {
        match self {
            Self::VariableLeftBlank { template, line, variable, cause } => {
                format!("{template}:{line}: {variable} is left blank: {cause}")
            }
            Self::VariablesWithoutValue { names } => {
                format!("these variables still need a real value: {}", comma_list(names))
            }
            Self::AnswerFileUnreadable { variable } => {
                format!("cannot read a value for {variable} from the file that you entered")
            }
            Self::MissingKeys { keys_by_template, needs_root } => {
                let lists = keys_by_template
                    .iter()
                    .map(|(template, keys)| format!("{} from {template}", comma_list(keys)));
                let place = if *needs_root { " at the root of the work tree" } else { "" };
                format!(
                    "your config lacks {}; run `git env template fill`{place}",
                    lists.collect::<Vec<_>>().join(", and ")
                )
            }
            Self::NotCopiedYet { template, target } => format!(
                "{target} does not exist; create it from {template} with `git env template fill \
                 --apply`"
            ),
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
                "create a template from your variables with `git env template update`"
            }
            Self::SetMissingValues => {
                "set each value with `git env set KEY`, and add `--generate` for a random secret"
            }
            Self::AllowEachFile => "allow each file in the directory separately",
        }
        .into()
    }
}
