//! Recognises an encrypted file that git has merged from a new commit and the user's stashed change.

use std::collections::BTreeMap;

use crate::format::Envelope;
use crate::fs::TreePath;
use crate::value::Content;

/// Whether `current` has no value, and lacks none, that neither the `previous` version nor the
/// `committed` one accounts for.
pub fn is_merge_of(path: &TreePath, [previous, committed, current]: [&Content; 3]) -> bool {
    let parse = |content| Envelope::parse(path, content).ok().flatten();
    let [Some(previous), Some(committed), Some(current)] =
        [previous, committed, current].map(parse)
    else {
        return false;
    };
    // After a change of key, the merge has encrypted the user's values again.
    let has_new_key = previous.key.name != current.key.name;
    let [previous, committed, current] = [&previous, &committed, &current]
        .map(|file| BTreeMap::from_iter(file.values.iter().map(|row| (&row.name, &row.data))));
    previous.keys().chain(committed.keys()).chain(current.keys()).all(|name| {
        let row = current.get(name);
        row == previous.get(name) || row == committed.get(name) || (has_new_key && row.is_some())
    })
}
