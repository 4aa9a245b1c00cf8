//! The environment variables of a launch.

use super::delivery::apply_overrides;
use crate::store::{Launch, Overrides};
use crate::value::{Value, Variables};

/// All environment variables that the service's process is started with.
pub fn process_environment(launch: &Launch) -> Variables {
    let none = Overrides::new();
    let mut variables =
        inherited_with(launch, if launch.service.inject { &launch.variables } else { &none });
    apply_overrides(&mut variables, &launch.always_passed);
    variables
}

/// The variables that the app sees: its process environment, and the values that it loads itself.
pub fn effective_environment(launch: &Launch) -> Variables {
    let mut variables = inherited_with(launch, &launch.variables);
    variables.extend(process_environment(launch));
    variables
}

/// The launch's inherited variables, with the `given` variables set or removed.
fn inherited_with(launch: &Launch, given: &Overrides) -> Variables {
    let mut variables = launch.inherited.clone();
    // Python buffers output that goes to a pipe, and loses the buffer when it is stopped.
    variables.entry("PYTHONUNBUFFERED".into()).or_insert_with(|| Value::new("1"));
    apply_overrides(&mut variables, given);
    variables
}
