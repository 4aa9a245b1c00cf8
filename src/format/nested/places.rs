//! Notices when the items of a list have moved, so that a staged index does not reach another item.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, MutexGuard, PoisonError};

use super::data::Data;
use super::tree::Id;
use super::{Path, Step, Tree};
use crate::format::is_identity;
use crate::value::Value;

/// The lists of a tree as JSON and as data. The edits of a list's items all need the same ones.
#[derive(Default)]
pub struct ListCache {
    as_json: HashMap<Id, Value>,
    /// By the address of the JSON text, which is kept here so that the address is not reused.
    parsed: HashMap<usize, (Value, Option<Arc<Data>>)>,
}

/// Shows nothing, since the lists may hold secrets.
impl fmt::Debug for ListCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ListCache")
    }
}

impl Tree {
    /// The outermost list on the way to `key`, as JSON.
    pub(in crate::format) fn list_around(&self, key: &str) -> Option<Value> {
        let steps = Path::parse(key)?.0;
        let depth = steps.iter().position(|step| matches!(step, Step::Index(_)))?;
        let list = self.find(self.root, &steps[..depth])?;
        let to_json = || Value::new(Data::of(self, list).to_json());
        Some(self.list_cache().as_json.entry(list).or_insert_with(to_json).clone())
    }

    /// Whether each index in `key` still means the item that it did when the list was `around`.
    pub(in crate::format) fn keeps_place(&self, key: &str, around: &Value) -> bool {
        let old = self.parsed_list(around);
        let new = self.list_around(key).and_then(|now| self.parsed_list(&now));
        let steps = Path::parse(key).unwrap_or_default().0;
        let depth = steps.iter().position(|step| matches!(step, Step::Index(_))).unwrap_or(0);
        is_in_place(old.as_deref(), new.as_deref(), &steps[depth..])
    }

    fn parsed_list(&self, json: &Value) -> Option<Arc<Data>> {
        let parse = || (json.clone(), Data::from_json(json.expose()).map(Arc::new));
        let mut cache = self.list_cache();
        cache.parsed.entry(json.expose().as_ptr().addr()).or_insert_with(parse).1.clone()
    }

    fn list_cache(&self) -> MutexGuard<'_, ListCache> {
        self.lists.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_in_place(old: Option<&Data>, new: Option<&Data>, steps: &[Step]) -> bool {
    let Some((step, rest)) = steps.split_first() else { return true };
    let [was, is] = [old, new].map(|data| data?.child(step));
    let is_same = match (old, new, step) {
        (Some(Data::List(olds)), Some(Data::List(news)), Step::Index(index)) => {
            let others_stay = || {
                olds.len() == news.len()
                    && (0..olds.len()).all(|at| at == *index || olds[at] == news[at])
            };
            let name = |item: Option<&Data>| match item? {
                Data::Map(members) => {
                    members.iter().find(|(name, _)| is_identity(name) && name != "kind").cloned()
                }
                _ => None,
            };
            was == is || name(was).is_some() && name(was) == name(is) || others_stay()
        }
        (Some(Data::List(_)), ..) => false,
        _ => true,
    };
    is_same && is_in_place(was, is, rest)
}
