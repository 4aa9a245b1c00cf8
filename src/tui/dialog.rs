//! The dialogs that can be open on top of a view.

use super::action::Action;
use super::text_field::TextField;

pub enum Dialog {
    Help,
    /// A yes-or-no question, and the action to run on yes.
    Confirm(String, Action),
    Prompt(Question, TextField),
}

/// What a prompt asks for.
pub enum Question {
    Search,
    /// The name of a new variable.
    Name,
    Value {
        name: String,
        /// The typed text is shown as dots.
        is_hidden: bool,
        /// `${NAME}` in the typed text is a reference to another variable.
        is_template: bool,
        /// If the user submits exactly this text, the value is left as it is.
        unchanged_text: Option<String>,
    },
    ExportFile,
    /// Whether to include secrets in the export to the named file. A single key answers it.
    ExportSecrets(String),
}
