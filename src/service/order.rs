//! The order that `depends_on` puts services in.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::Config;

/// `items` in groups that can start together, each after all those before it. One that depends on
/// another only through a third, which is not among them, still comes after it.
pub fn waves<T>(
    config: &Config,
    items: impl IntoIterator<Item = T>,
    name: impl Fn(&T) -> &str,
) -> Vec<Vec<T>> {
    let items: Vec<_> = items.into_iter().collect();
    let names: BTreeSet<_> = items.iter().map(&name).collect();
    let mut known = BTreeMap::new();
    let numbers: Vec<_> =
        items.iter().map(|item| wave_of(config, name(item), &names, &mut known)).collect();
    let mut waves = BTreeMap::<_, Vec<_>>::new();
    for (number, item) in numbers.into_iter().zip(items) {
        waves.entry(number).or_default().push(item);
    }
    waves.into_values().collect()
}

/// The greatest number of `chosen` services on a chain of dependencies below `service`. The
/// settings have no cycle, so this ends.
fn wave_of<'a>(
    config: &'a Config,
    service: &'a str,
    chosen: &BTreeSet<&str>,
    known: &mut BTreeMap<&'a str, usize>,
) -> usize {
    // An explicit stack, because the settings decide how long a chain is.
    let mut pending = vec![service];
    while let Some(&name) = pending.last() {
        let needs = || config.services.get(name).into_iter().flat_map(|it| &it.depends_on);
        let count = pending.len();
        pending.extend(needs().map(String::as_str).filter(|need| !known.contains_key(need)));
        if pending.len() == count {
            let after =
                |need: &String| known[need.as_str()] + usize::from(chosen.contains(need.as_str()));
            known.insert(name, needs().map(after).max().unwrap_or(0));
            pending.pop();
        }
    }
    known[service]
}

/// Every service that one of `names` depends on, directly or through others.
pub fn dependencies<'a>(
    config: &'a Config,
    names: impl IntoIterator<Item = &'a str>,
) -> BTreeSet<&'a str> {
    let (mut needed, mut pending) = (BTreeSet::new(), Vec::from_iter(names));
    while let Some(name) = pending.pop() {
        let direct = config.services.get(name).into_iter().flat_map(|service| &service.depends_on);
        pending.extend(direct.map(String::as_str).filter(|other| needed.insert(*other)));
    }
    needed
}
