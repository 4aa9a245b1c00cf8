//! The variables that were read from an input.

use crate::format::EditOp;
use crate::value::Value;

pub struct Variable {
    /// The name as the input has it. It must not be printed before it is checked.
    pub name: String,
    /// `None` for JSON's `null`.
    pub op: Option<EditOp>,
    pub line: usize,
    /// The value with its references expanded, if the input alone decides it.
    pub expanded: Option<Value>,
    /// Whether the value refers to something that no earlier line of the input defines.
    pub has_outside_reference: bool,
    pub was_encrypted: bool,
    /// Whether the value has a backslash that some programs write as an escape, and others as text.
    pub has_unclear_escape: bool,
}

impl Variable {
    pub fn new(name: &str, op: Option<EditOp>, line: usize) -> Self {
        let name = name.to_owned();
        Self {
            name,
            op,
            line,
            expanded: None,
            has_outside_reference: false,
            was_encrypted: false,
            has_unclear_escape: false,
        }
    }
}
