//! Finds the URL path of a package's health check.

use std::collections::BTreeSet;

use super::code::Feature;
use super::context::PackageContext;
use super::fact::Fact;
use super::files::is_test_or_tooling;
use crate::fs::TreePath;

/// Finds a health route in the code or in the file names of the package. A path that contains
/// "health" is preferred over paths such as `/ping`.
pub fn health_path(context: &PackageContext) -> Option<Fact> {
    // A router can be mounted under a prefix, also by a config file. So a route counts only if it
    // is declared on the app itself, or in the file that makes the server.
    let matches = &context.feature_matches;
    let has_prefixes = matches.iter().any(|matched| matched.feature == Feature::RoutePrefix);
    let server_files: BTreeSet<_> =
        matches.iter().filter(|it| it.feature.is_server()).map(|it| &it.file).collect();
    let is_whole_path = |file: &TreePath, is_on_app: bool| {
        let is_in_server_file = server_files.contains(file);
        if has_prefixes { is_on_app && is_in_server_file } else { is_on_app || is_in_server_file }
    };
    let routes = matches.iter().filter_map(|matched| match &matched.feature {
        Feature::HealthRoute { path, is_on_app } if is_whole_path(&matched.file, *is_on_app) => {
            Some(matched.fact::<String>(path))
        }
        _ => None,
    });
    routes.chain(health_file_route(context)).min_by_key(|path| !path.value.contains("health"))
}

/// Finds a health route in the file names of the package. A frontend has no other kind: a path in
/// its code belongs to the server that it calls.
pub fn health_file_route(context: &PackageContext) -> Option<Fact> {
    context.files.below(&context.dir).find_map(|file| route_of_file(&context.dir, file))
}

/// The health route that `file` defines. Next.js, Nuxt and SvelteKit name a route after its file.
fn route_of_file(package_dir: &TreePath, file: &TreePath) -> Option<Fact> {
    if !file.as_str().contains("health") || is_test_or_tooling(file) {
        return None;
    }
    let relative = file.as_str()[package_dir.as_str().len()..]
        .trim_start_matches('/')
        .trim_start_matches("src/");
    let (first_directory, rest) = relative.split_once('/')?;
    let without_extension = rest.split('.').next()?;
    let route = match first_directory {
        "app" => without_extension.strip_suffix("/route")?,
        "routes" => without_extension.strip_suffix("/+server")?,
        "pages" if without_extension.starts_with("api/") => without_extension,
        _ => return None,
    };
    if !route.rsplit('/').next()?.starts_with("health") {
        return None;
    }
    Some(Fact::new(format!("/{route}"), file))
}
