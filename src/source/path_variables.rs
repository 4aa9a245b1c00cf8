//! Secret managers, dotenvx and sops run outside the work tree, but the user means the paths in
//! their environment from their own directory.

use crate::value::{Value, Variables};

/// Makes the paths in the variables `names` absolute. A path with `~` is left to the program.
pub fn make_paths_absolute<'a>(
    environment: &mut Variables,
    names: impl IntoIterator<Item = &'a str>,
) {
    for name in names {
        if let Some(value) = environment.get_mut(name)
            && !value.expose().starts_with('~')
            && let Ok(path) = std::path::absolute(value.expose())
        {
            *value = Value::new(path.to_string_lossy());
        }
    }
}
