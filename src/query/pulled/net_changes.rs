//! Sums up what several pulls did to each file.

use std::collections::{BTreeMap, BTreeSet};

use super::changes::{Item, compare, items_of, without_items};
use super::versions::Versions;
use crate::fs::TreePath;
use crate::store::{PullReport, PulledFile};

/// One entry for each file that the `reports`, oldest first, have left changed.
pub fn net_changes(reports: &[&PullReport]) -> Vec<PulledFile> {
    let mut files = BTreeMap::<&TreePath, PulledFile>::new();
    let mut uncompared = BTreeSet::new();
    for next in reports.iter().flat_map(|report| &report.files) {
        let empty = || PulledFile { file: next.file.clone(), ..PulledFile::default() };
        let net = files.entry(&next.file).or_insert_with(empty);
        let items = items_of(next);
        if items.contains(&Item::WholeFile) {
            uncompared.insert(&next.file);
        }
        add_step(
            [&mut net.added, &mut net.changed, &mut net.removed],
            [&next.added, &next.changed, &next.removed],
        );
        add_step(
            [&mut net.readers_added, &mut net.readers_changed, &mut net.readers_removed],
            [&next.readers_added, &next.readers_changed, &next.readers_removed],
        );
        net.readers_added.retain(|name| !next.readers_without_access.contains(name));
        net.readers_without_access.retain(|name| !items.contains(&Item::Reader(name.clone())));
        net.readers_without_access.extend_from_slice(&next.readers_without_access);
        net.rotated |= next.rotated;
        net.values_unknown |= next.values_unknown;
    }
    files
        .retain(|path, net| uncompared.contains(path) || !items_of(net).contains(&Item::WholeFile));
    files.into_values().collect()
}

/// Both arrays have the names that were added, changed and removed.
fn add_step(mut net: [&mut Vec<String>; 3], next: [&Vec<String>; 3]) {
    // For each list: whether its names existed before, and whether they exist afterwards.
    const EXISTENCE: [(bool, bool); 3] = [(false, true), (true, true), (true, false)];
    let mut names = BTreeMap::new();
    for (list, existence) in net.iter_mut().zip(EXISTENCE) {
        names.extend(list.drain(..).map(|name| (name, existence)));
    }
    for (list, existence) in next.into_iter().zip(EXISTENCE) {
        for name in list {
            names.entry(name.clone()).or_insert(existence).1 = existence.1;
        }
    }
    for (list, existence) in net.into_iter().zip(EXISTENCE) {
        list.extend(names.iter().filter(|it| *it.1 == existence).map(|it| it.0.clone()));
    }
}

/// Returns `net` without what the work tree has again as it was before the `reports`.
pub fn without_undone(
    versions: &mut Versions,
    reports: &[&PullReport],
    net: PulledFile,
) -> Option<PulledFile> {
    let path = &net.file;
    let Ok(sides) = versions.work_tree_sides(path) else { return Some(net) };
    let (mut seen, mut undone) = (BTreeSet::new(), BTreeSet::new());
    for report in reports {
        let Some(file) = report.files.iter().find(|file| file.file == *path) else { continue };
        let mut items = items_of(file);
        items.retain(|item| seen.insert(item.clone()));
        if items.is_empty() {
            continue;
        }
        let Ok(before) = versions.content(&report.from, path) else { continue };
        for side in &sides {
            let Some(now) = compare(versions, [before.clone(), side.clone()], path) else {
                continue;
            };
            let differing = items_of(&now);
            items.retain(|item| {
                let is_unknown = now.values_unknown && matches!(item, Item::Key(_));
                !(is_unknown || differing.contains(item) || differing.contains(&Item::WholeFile))
            });
        }
        undone.extend(items);
    }
    without_items(net, &undone)
}
