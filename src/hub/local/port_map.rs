//! Translates a value that points at the ports of one work tree, so that it points at another's.

use std::collections::BTreeSet;

use super::addresses::{address_ports, has_other_host, is_port_name, whole_number};
use super::ports::LocalPort;
use crate::format::{Document, EditOp};
use crate::fs::TreePath;
use crate::store::State;
use crate::value::Value;

struct Move {
    location: TreePath,
    from: u16,
    to: u16,
}

/// The new number for each old number of a local port.
#[derive(Default)]
pub struct PortMap(Vec<Move>);

impl PortMap {
    pub(super) fn between(from: &[LocalPort], to: &[LocalPort]) -> Self {
        let pair = |old: &LocalPort| {
            let new = to.iter().find(|new| new.is_same(old))?;
            Some(Move { location: old.location.clone(), from: old.number, to: new.number })
        };
        Self(from.iter().filter_map(pair).collect())
    }

    /// Adds the numbers that `ports` override. The committed values point at those.
    pub(super) fn with_overridden(mut self, ports: &[LocalPort]) -> Self {
        for LocalPort { location, number, overridden, .. } in ports {
            let to_move =
                |from: &u16| Move { location: location.clone(), from: *from, to: *number };
            self.0.extend(overridden.iter().map(to_move));
        }
        self
    }

    /// A map that serves only to find the values that point at `numbers`.
    pub(super) fn for_search(numbers: impl IntoIterator<Item = u16>) -> Self {
        let to_move = |from| Move { location: TreePath::default(), from, to: 0 };
        Self(numbers.into_iter().map(to_move).collect())
    }

    pub(super) fn without(mut self, old_numbers: &BTreeSet<u16>) -> Self {
        self.0.retain(|it| !old_numbers.contains(&it.from));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|it| it.from == it.to)
    }

    /// Whether `number` is one of the new ports.
    pub(super) fn leads_to(&self, number: u16) -> bool {
        self.0.iter().any(|it| it.to == number)
    }

    /// If several servers had the number, a file means its own server, or that of its directory.
    fn get(&self, file: &TreePath, number: u16) -> Option<u16> {
        let mut moves = self.0.iter().filter(|it| it.from == number);
        let at = |location: &TreePath| moves.clone().find(|it| it.location == *location);
        let own = at(file).or_else(|| at(&file.parent()));
        own.or(moves.next()).map(|it| it.to).filter(|to| *to != number)
    }

    /// `text` with the new ports, or `None` if it points at no moved port. `is_port` says whether a
    /// value that is only a number is a port.
    pub fn translate(
        &self,
        file: &TreePath,
        text: &Value,
        is_port: impl FnOnce() -> bool,
    ) -> Option<Value> {
        if self.is_empty() {
            return None;
        }
        let text = text.expose();
        let new_port = |digits: &str| self.get(file, digits.parse().ok()?);
        let ports = match whole_number(text, "") {
            Some(digits) if new_port(&text[digits.clone()]).is_some() && is_port() => vec![digits],
            _ => address_ports(text),
        };
        let mut translated = String::new();
        let mut copied_up_to = 0;
        for digits in ports {
            if digits.start >= copied_up_to
                && let Some(port) = new_port(&text[digits.clone()])
            {
                translated.extend([&text[copied_up_to..digits.start], &port.to_string()]);
                copied_up_to = digits.end;
            }
        }
        (copied_up_to > 0).then(|| Value::new(translated + &text[copied_up_to..]))
    }

    /// Like `translate`, for a value of `key` in `file`, which is one of the files of `state`.
    pub fn translate_value(
        &self,
        state: &State,
        file: &TreePath,
        key: &str,
        text: &Value,
    ) -> Option<Value> {
        self.translate(file, text, || {
            is_port_name(key)
                && !state.document(file).is_ok_and(|it| has_other_host(state, &it, key))
        })
    }

    /// The raw value of `key` with the new ports. Its quotes and its type stay as they are.
    pub(super) fn follow(&self, state: &State, document: &Document, key: &str) -> Option<Value> {
        self.translate_value(state, &document.path, key, &document.raw_value(key)?)
    }

    /// `edit` with the new ports in the value that it sets.
    pub fn translate_edit(
        &self,
        state: &State,
        file: &TreePath,
        key: &str,
        edit: EditOp,
    ) -> EditOp {
        let translate = |text: Value| self.translate_value(state, file, key, &text).unwrap_or(text);
        match edit {
            EditOp::Literal(text) => EditOp::Literal(translate(text)),
            EditOp::Template(text) => EditOp::Template(translate(text)),
            EditOp::Typed(kind, text) => EditOp::Typed(kind, translate(text)),
            EditOp::Raw(text) => EditOp::Raw(translate(text)),
            EditOp::Unset | EditOp::Whole(_) => edit,
        }
    }
}
