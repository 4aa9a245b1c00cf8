//! Limits the memory that Compose files can take. A reference, an `extends` or an `include` copies
//! text, so a few small files could otherwise grow without end.

use std::cell::Cell;

use serde_json::Value as Json;

use crate::value::{SIZE_LIMIT, Value, Variables};

/// About the memory that one entry of a list or a map takes, apart from its text.
const ENTRY_SIZE: usize = 64;

/// Counts the bytes that were copied. Once it is exceeded, the results are incomplete.
#[derive(Default)]
pub struct Budget {
    spent: Cell<usize>,
}

impl Budget {
    pub const PROBLEM: &str = "the Compose files and their variables expand to too much text";

    pub fn is_exceeded(&self) -> bool {
        self.spent.get() > SIZE_LIMIT
    }

    /// Returns whether `bytes` more may be used.
    pub(super) fn spend(&self, bytes: usize) -> bool {
        self.spent.set(self.spent.get().saturating_add(bytes));
        !self.is_exceeded()
    }

    /// The `value` of a reference, if there is room for a copy of it.
    pub(super) fn admit(&self, value: Option<Value>) -> Option<Value> {
        value.filter(|value| self.spend(value.expose().len()))
    }

    pub(super) fn spend_on_json(&self, json: &Json) -> bool {
        self.spend(ENTRY_SIZE)
            && match json {
                Json::String(text) => self.spend(text.len()),
                Json::Array(items) => items.iter().all(|item| self.spend_on_json(item)),
                Json::Object(members) => {
                    members.iter().all(|(key, it)| self.spend(key.len()) && self.spend_on_json(it))
                }
                _ => true,
            }
    }

    /// A copy of `variables` shares their values, so only the names count.
    pub(super) fn spend_on_names(&self, variables: &Variables) -> bool {
        self.spend(variables.keys().map(|name| ENTRY_SIZE + name.len()).sum())
    }
}
