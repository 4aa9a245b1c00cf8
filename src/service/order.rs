//! The order that `depends_on` puts services in.

use std::collections::BTreeSet;

use crate::config::Config;

/// `items` in groups that can start together, each after all those before it. One that depends on
/// another only through a third, which is not among them, still comes after it.
pub fn waves<T>(
    config: &Config,
    items: impl IntoIterator<Item = T>,
    name: impl Fn(&T) -> &str,
) -> Vec<Vec<T>> {
    let mut left: Vec<_> = items.into_iter().collect();
    let mut waves = Vec::new();
    while !left.is_empty() {
        let names: BTreeSet<_> = left.iter().map(|item| name(item).to_owned()).collect();
        // The settings have no cycle, so some are always free.
        waves.push(
            left.extract_if(.., |item| config.needs(name(item)).is_disjoint(&names)).collect(),
        );
    }
    waves
}
