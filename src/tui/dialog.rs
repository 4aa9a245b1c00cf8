//! The dialogs that can be open on top of a view.

use super::action::Action;
use super::rows::RowId;
use super::text::Lines;
use super::text_field::TextField;
use crate::edit::Draft;
use crate::fs::TreePath;

pub enum Dialog {
    Help,
    /// A yes-or-no question, and the action to run on yes.
    Confirm(String, Action),
    Preview(PreviewDialog),
    /// Whether to open the editor again, on a draft that could not be staged.
    EditAgain(Box<Draft>),
    Prompt(Question, TextField),
}

/// A yes-or-no question that shows what its action would change.
pub struct PreviewDialog {
    pub question: String,
    pub lines: Lines,
    /// How many lines the preview is scrolled.
    pub scroll: usize,
    pub action: Action,
}

/// What to open in the editor.
pub enum EditorRequest {
    /// This file, or else the file that a new variable would be written to.
    File(Option<TreePath>),
    /// A draft that the user has edited before.
    Again(Box<Draft>),
}

/// What a prompt asks for.
pub enum Question {
    Search,
    /// The name of a new variable, which goes to this package.
    Name(Option<TreePath>),
    Value {
        row: RowId,
        /// The typed text is shown as dots.
        is_hidden: bool,
        /// `${NAME}` in the typed text is a reference to another variable.
        is_template: bool,
        /// The text started with masks, and each mask that is left keeps its secret.
        keeps_secrets: bool,
        /// If the user submits exactly this text, the value is left as it is.
        unchanged_text: Option<String>,
    },
    /// The name of a new snapshot, which may be empty.
    SnapshotName,
    ExportFile,
    /// Whether to include secrets in the export to the named file. A single key answers it.
    ExportSecrets(String),
}
