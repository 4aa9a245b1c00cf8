//! The environment variables of a launch.

use super::delivery::apply_overrides;
use crate::process::take_shell_copies;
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

/// `launch` of a server that was started manually, with the values from `git env direnv` counted as
/// given by git env. A rollback then passes them again, and a restart does not inherit them.
pub(super) fn with_shell_copies_as_given(mut launch: Launch) -> Launch {
    for (name, value) in take_shell_copies(&mut launch.inherited) {
        launch.variables.insert(name.clone(), Some(value.clone()));
        launch.always_passed.insert(name, Some(value));
    }
    launch
}

/// The launch's inherited variables, with the `given` variables set or removed.
fn inherited_with(launch: &Launch, given: &Overrides) -> Variables {
    let mut variables = launch.inherited.clone();
    // Python buffers output that goes to a pipe, and loses the buffer when it is stopped.
    variables.entry("PYTHONUNBUFFERED".into()).or_insert_with(|| Value::new("1"));
    apply_overrides(&mut variables, given);
    variables
}
