//! Detects that the items of a list have moved, so that a staged edit with an index does not change
//! the wrong item.

use std::sync::{Arc, MutexGuard, PoisonError};

use super::data::Data;
use super::tree::ListCache;
use super::{Path, Step, Tree};
use crate::format::is_identifying_key;
use crate::value::Value;

impl Tree {
    /// The outermost list on the way to `key`, as JSON.
    pub(in crate::format) fn enclosing_list(&self, key: &str) -> Option<Value> {
        let steps = Path::parse(key)?.0;
        let depth = steps.iter().position(|step| matches!(step, Step::Index(_)))?;
        let list = self.find(self.root, &steps[..depth])?;
        let to_json = || Value::new(Data::of(self, list).to_json());
        Some(self.list_cache().as_json.entry(list).or_insert_with(to_json).clone())
    }

    /// Whether each index in `key` selects the same item as it did in `old_list`.
    pub(in crate::format) fn points_to_same_item(&self, key: &str, old_list: &Value) -> bool {
        let old = self.parsed_list(old_list);
        let new = self.enclosing_list(key).and_then(|current| self.parsed_list(&current));
        let steps = Path::parse(key).unwrap_or_default().0;
        let depth = steps.iter().position(|step| matches!(step, Step::Index(_))).unwrap_or(0);
        selects_same_items(old.as_deref(), new.as_deref(), &steps[depth..])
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

/// Whether `steps` select the same items in both versions. An item counts as the same if it is
/// equal, has the same identifying key, or is the only item of its list that changed.
fn selects_same_items(old: Option<&Data>, new: Option<&Data>, steps: &[Step]) -> bool {
    let Some((step, rest)) = steps.split_first() else { return true };
    let [old_child, new_child] = [old, new].map(|data| data?.child(step));
    let is_same = match (old, new, step) {
        (Some(Data::List(old_items)), Some(Data::List(new_items)), Step::Index(index)) => {
            let others_are_equal = || {
                old_items.len() == new_items.len()
                    && (0..old_items.len()).all(|at| at == *index || old_items[at] == new_items[at])
            };
            let identity = |item: Option<&Data>| match item? {
                Data::Map(members) => members
                    .iter()
                    .find(|(name, _)| is_identifying_key(name) && name != "kind")
                    .cloned(),
                _ => None,
            };
            old_child == new_child
                || identity(old_child).is_some() && identity(old_child) == identity(new_child)
                || others_are_equal()
        }
        (Some(Data::List(_)), ..) => false,
        _ => true,
    };
    is_same && selects_same_items(old_child, new_child, rest)
}
