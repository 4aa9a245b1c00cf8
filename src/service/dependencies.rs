//! Follows the `depends_on` settings: which services a service requires, and their start order.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::Config;

/// Groups `items` into waves. The services of a wave can start together, after all earlier waves.
/// Indirect dependencies count, also through a service that is not in `items`.
pub fn waves<T>(
    config: &Config,
    items: impl IntoIterator<Item = T>,
    name: impl Fn(&T) -> &str,
) -> Vec<Vec<T>> {
    let items: Vec<_> = items.into_iter().collect();
    let names: BTreeSet<_> = items.iter().map(&name).collect();
    let mut cache = BTreeMap::new();
    let numbers: Vec<_> =
        items.iter().map(|item| wave_number(config, name(item), &names, &mut cache)).collect();
    let mut waves = BTreeMap::<_, Vec<_>>::new();
    for (number, item) in numbers.into_iter().zip(items) {
        waves.entry(number).or_default().push(item);
    }
    waves.into_values().collect()
}

/// The largest number of `selected` services on any chain of dependencies of `service`. The loop
/// ends because settings with a dependency cycle are rejected when they are loaded.
fn wave_number<'a>(
    config: &'a Config,
    service: &'a str,
    selected: &BTreeSet<&str>,
    cache: &mut BTreeMap<&'a str, usize>,
) -> usize {
    // An explicit stack instead of recursion, because the settings can make a chain very long.
    let mut pending = vec![service];
    while let Some(&name) = pending.last() {
        let direct_dependencies =
            || config.services.get(name).into_iter().flat_map(|service| &service.depends_on);
        let count = pending.len();
        pending.extend(
            direct_dependencies()
                .map(String::as_str)
                .filter(|dependency| !cache.contains_key(dependency)),
        );
        // If nothing was added, the numbers of all dependencies are in the cache.
        if pending.len() == count {
            let first_wave_after = |dependency: &String| {
                cache[dependency.as_str()] + usize::from(selected.contains(dependency.as_str()))
            };
            cache.insert(name, direct_dependencies().map(first_wave_after).max().unwrap_or(0));
            pending.pop();
        }
    }
    cache[service]
}

/// Every service that one of `names` depends on, directly or through others.
pub fn dependencies<'a>(
    config: &'a Config,
    names: impl IntoIterator<Item = &'a str>,
) -> BTreeSet<&'a str> {
    let mut needed = BTreeSet::new();
    let mut pending = Vec::from_iter(names);
    while let Some(name) = pending.pop() {
        let direct = config.services.get(name).into_iter().flat_map(|service| &service.depends_on);
        pending.extend(direct.map(String::as_str).filter(|other| needed.insert(*other)));
    }
    needed
}
