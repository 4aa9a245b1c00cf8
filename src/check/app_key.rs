//! Finds a Laravel app whose `APP_KEY` has not been generated. This is only a warning, because the
//! command that generates the key may be started with `git env run`.

use super::Problem;
use crate::diagnostic::CheckHint;
use crate::format::Loader;
use crate::project::Project;
use crate::resolve::{Resolved, Scope};

const APP_KEY: &str = "APP_KEY";
/// The start of the value that older versions of Laravel have in their template, in lower case.
const PLACEHOLDER: &str = "somerandomstring";

/// Whether `php artisan key:generate` is what sets `key` in the directory of `scope`.
pub fn is_generated_by_artisan(project: &Project, scope: &Scope, key: &str) -> bool {
    key == APP_KEY
        && scope.loader() == Some(Loader::Laravel)
        && scope.directory.to_path(&project.repo().root).join("artisan").is_file()
}

/// Whether the directory of `scope` has a Laravel app without a key. Any other value counts as a
/// key, because a new key would make the app's encrypted data unreadable.
pub fn lacks_app_key(project: &Project, scope: &Scope, resolved: &Resolved) -> bool {
    if !is_generated_by_artisan(project, scope, APP_KEY)
        || !resolved.unread_layers.is_empty()
        || project.inherited.get(APP_KEY).is_some_and(|value| !value.expose().is_empty())
    {
        return false;
    }
    resolved.get(APP_KEY).is_none_or(|definition| {
        let value = definition.value.as_ref().filter(|_| definition.failure.is_none());
        let text = value.map(|value| value.expose().to_ascii_lowercase());
        text.is_some_and(|text| text.is_empty() || text.starts_with(PLACEHOLDER))
    })
}

pub(super) fn warning(project: &Project, scope: &Scope, resolved: &Resolved) -> Option<Problem> {
    if !lacks_app_key(project, scope, resolved) {
        return None;
    }
    let message = format!("{APP_KEY} has not been generated, and Laravel needs it");
    let problem = Problem::warning("app_key", message);
    let problem = match resolved.get(APP_KEY) {
        Some(definition) => problem.at_definition(definition),
        None => {
            let file = scope.directory.join(".env")?;
            Problem { variable: Some(APP_KEY.into()), ..problem.in_file(&file, None) }
        }
    };
    let current = &project.repo().current_directory;
    let directory = (scope.directory != *current).then(|| scope.directory.relative_to(current));
    Some(problem.hint(CheckHint::GenerateAppKey { directory }))
}
