//! Reports the values that cannot be fetched from a secret manager.

use super::Problem;
use crate::resolve::{Definition, Resolved};

/// One error for each variable whose own value failed. With `has_fetched`, that includes the values
/// that another tool had to supply.
pub fn fetch_errors(resolved: &Resolved, has_fetched: bool) -> Vec<Problem> {
    let mut problems = Vec::new();
    for definition in resolved.effective_definitions() {
        let Some(error) = definition.access_error() else { continue };
        let has_same_error = |other: &Definition| {
            other.name != definition.name
                && other.access_error().is_some_and(|it| it.message == error.message)
        };
        let is_passed_on =
            definition.references.iter().filter_map(|name| resolved.get(name)).any(has_same_error);
        let is_remote = definition.has_reference || has_fetched && !definition.remotes.is_empty();
        if is_remote && !is_passed_on {
            problems.push(Problem::from_error("fetch", error.clone()).at_definition(definition));
        }
    }
    problems
}
