//! Orders Compose services by the `depends_on` of their Compose file.

use std::collections::BTreeMap;

use crate::store::Launch;

/// Splits a wave, so that a container is recreated after the containers that it depends on.
pub fn split_by_dependencies(wave: Vec<&Launch>) -> Vec<Vec<&Launch>> {
    let mut waves = BTreeMap::<_, Vec<_>>::new();
    for launch in &wave {
        // Indirect dependencies count too, so a service has more than each of its dependencies.
        let count = wave.iter().filter(|other| depends_on(launch, other)).count();
        waves.entry(count).or_default().push(*launch);
    }
    waves.into_values().collect()
}

fn depends_on(launch: &Launch, other: &Launch) -> bool {
    let (Some(plan), Some(other)) = (&launch.containers, &other.containers) else { return false };
    let mut targets = other.services.iter().filter(|(_, settings)| !settings.is_dependency);
    plan.directory == other.directory
        && targets.any(|(name, _)| plan.services.get(name).is_some_and(|it| it.is_dependency))
}
