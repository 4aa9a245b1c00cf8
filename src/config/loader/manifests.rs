//! Finds the loaders among the dependencies of an app.

use super::directory::{AppDirectory, is_python_manifest, keys_in};
use super::javascript;
use crate::format::Loader;

/// The loaders that the manifests in `files` name. The first is the main loader, so a server
/// framework comes before the tool that builds its assets.
pub fn loaders(files: &AppDirectory) -> Vec<Loader> {
    let composer = files.json("composer.json");
    let php_packages = keys_in(&composer, ["require", "require-dev"]);
    let mut loaders = Vec::new();
    if php_packages.contains(&"laravel/framework") {
        loaders.push(Loader::Laravel);
    } else if php_packages.contains(&"symfony/dotenv") {
        loaders.push(Loader::Symfony);
    }
    if uses_dotenv_rails(&files.text("Gemfile")) {
        loaders.push(Loader::Rails);
    }
    loaders.extend(javascript::loaders(files));
    loaders.extend(python_loaders(files));
    loaders
}

/// The gem `dotenv` loads the files of an environment only inside Rails.
fn uses_dotenv_rails(gemfile: &str) -> bool {
    let gem_lines = gemfile.lines().filter(|line| line.trim_start().starts_with("gem"));
    let gems: Vec<_> = gem_lines.filter_map(|line| line.split(['"', '\'']).nth(1)).collect();
    gems.contains(&"dotenv-rails")
        || gems.contains(&"dotenv") && (gems.contains(&"rails") || gems.contains(&"railties"))
}

fn python_loaders(files: &AppDirectory) -> Vec<Loader> {
    const PACKAGES: [(&str, Loader); 3] = [
        ("django-environ", Loader::DjangoEnviron),
        ("python-dotenv", Loader::Python),
        ("pydantic-settings", Loader::Pydantic),
    ];
    let manifests = files.names().filter(|name| is_python_manifest(name));
    let text = manifests.map(|name| files.text(name)).collect::<Vec<_>>().join("\n");
    let text = text.to_lowercase().replace('_', "-");
    let words: Vec<_> = text
        .lines()
        .filter_map(|line| line.split('#').next())
        .flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '-'))
        .collect();
    let found = PACKAGES.into_iter().filter(|(package, _)| words.contains(package));
    found.map(|(_, loader)| loader).collect()
}
