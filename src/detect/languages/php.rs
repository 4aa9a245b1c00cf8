//! Describes a PHP package from `composer.json` and the conventions of Laravel.

use super::javascript::{describe_assets, install_javascript_libraries};
use crate::detect::context::PackageContext;
use crate::detect::fact::Fact;
use crate::detect::manifest::Manifest;
use crate::detect::package::{Package, ProcfileProcess};
use crate::detect::pattern::Pattern;
use crate::fs::TreePath;

static HEALTH: Pattern = Pattern::new(r#"health:\s*["'](/[\w/-]*)"#);

/// Fills in `package` from `composer.json` and the other files of the package.
pub fn describe(context: &PackageContext, path: &TreePath, package: &mut Package) {
    let manifest = Manifest::read(context.files, &context.dir, "composer.json");
    package.name = manifest.text(&["name"]).map(|name| name.value);
    package.description = manifest.text(&["description"]).map(|text| text.value);
    package.language_version = manifest.text(&["require", "php"]);
    package.libraries = [manifest.names(&["require"]), manifest.names(&["require-dev"])].concat();
    package.executable = manifest.locate(&["bin"]);
    package.package_manager = Some(Fact::new("composer", path));
    package.before_start = Some("test -d vendor || composer install".into());
    let script = |name: &str| {
        manifest
            .locate(&["scripts", name])
            .map(|script| script.with_value(format!("composer run {name}")))
    };
    let artisan =
        |words: &str| context.if_file_exists(&["artisan"], format!("php artisan {words}"));
    let phpunit =
        package.library("phpunit/phpunit").map(|library| library.with_value("vendor/bin/phpunit"));
    let pint =
        package.library("laravel/pint").map(|library| library.with_value("vendor/bin/pint --test"));
    package.test = script("test").or(artisan("test")).or(phpunit);
    package.lint = script("lint").or(pint);
    package.migrate = artisan("migrate");
    package.seed = artisan("db:seed");
    package.start = artisan("serve --port ${PORT:-8000}").or(context.if_file_exists(
        &["public/index.php"],
        "php -d variables_order=EGPCS -S 127.0.0.1:${PORT:-8000} -t public",
    ));
    package.has_development_command = package.start.is_some();
    package.health_path = context.files.search(&context.dir, &["bootstrap/app.php"], &HEALTH);
    if context.files.find(&context.dir, &["artisan"]).is_some() {
        add_laravel_processes(context, &manifest, package);
    }
}

/// A Laravel app that uses Vite serves no page unless Vite runs too. The script `dev`, which new
/// apps have, starts both.
fn add_laravel_processes(context: &PackageContext, manifest: &Manifest, package: &mut Package) {
    let script = manifest.json(&["scripts", "dev"]).to_string();
    if script.contains("artisan") {
        let command = "composer run dev";
        package.start = Some(Fact::new(command, manifest.source(&["scripts", "dev"])));
        package.scripts.insert(command.into(), script);
    } else {
        let assets = describe_assets(context);
        let assets = assets.filter(|assets| assets.library("laravel-vite-plugin").is_some());
        let Some(command) = assets.and_then(|assets| assets.start) else { return };
        package.workers.push(ProcfileProcess { name: "vite".into(), command, doubt: None });
    }
    install_javascript_libraries(context, package);
}
