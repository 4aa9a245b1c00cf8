//! Finds the items of a list by name, so that looking up every name does not take quadratic time.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Most commands look up only a few names. Scanning the list that often is cheaper than sorting it.
const SCANS_BEFORE_SORTING: usize = 32;

/// An index for one list. The names in the list must not change after the first lookup.
#[derive(Debug, Default)]
pub struct NameIndex {
    lookups: AtomicUsize,
    /// The positions in the list, ordered by name and then by position.
    sorted: OnceLock<Vec<usize>>,
}

impl NameIndex {
    /// The positions of the items that are called `name`, in ascending order.
    pub fn positions<'a, T>(
        &self,
        items: &'a [T],
        name_of: impl Fn(&'a T) -> &'a str,
        name: &str,
    ) -> Vec<usize> {
        let name_at = |position: &usize| name_of(&items[*position]);
        if self.lookups.fetch_add(1, Ordering::Relaxed) < SCANS_BEFORE_SORTING {
            return (0..items.len()).filter(|position| name_at(position) == name).collect();
        }
        let sorted = self.sorted.get_or_init(|| {
            let mut positions: Vec<_> = (0..items.len()).collect();
            positions.sort_by_key(name_at);
            positions
        });
        let first = sorted.partition_point(|position| name_at(position) < name);
        sorted[first..].iter().copied().take_while(|position| name_at(position) == name).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answers_are_the_same_before_and_after_sorting() {
        let index = NameIndex::default();
        let items = ["b", "a", "c", "b", "ab"];
        for _ in 0..SCANS_BEFORE_SORTING {
            let found =
                ["a", "b", "c", "", "d"].map(|name| index.positions(&items, |item| item, name));
            assert_eq!(found, [vec![1], vec![0, 3], vec![2], vec![], vec![]]);
        }
        assert!(index.sorted.get().is_some());
    }
}
