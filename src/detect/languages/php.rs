//! PHP.

use crate::detect::manifest::Manifest;
use crate::detect::package::Site;
use crate::detect::pattern::Pattern;
use crate::detect::{Fact, Package};
use crate::fs::TreePath;

static HEALTH: Pattern = Pattern::new(r#"health:\s*["'](/[\w/-]*)"#);

pub fn describe(site: &Site, path: &TreePath, package: &mut Package) {
    let manifest = Manifest::read(site.tree, &site.dir, "composer.json");
    package.name = manifest.text(&["name"]).map(|name| name.value);
    package.description = manifest.text(&["description"]).map(|text| text.value);
    package.version = manifest.text(&["require", "php"]);
    package.libraries = [manifest.names(&["require"]), manifest.names(&["require-dev"])].concat();
    package.program = manifest.has(&["bin"]);
    package.manager = Some(Fact::new("composer", path));
    package.prepare = Some("test -d vendor || composer install".into());
    let script = |name: &str| {
        manifest.has(&["scripts", name]).map(|script| script.with(format!("composer run {name}")))
    };
    let artisan = |words: &str| site.given(&["artisan"], format!("php artisan {words}"));
    let tool = |library: &str, command: &str| {
        package.library(library).map(|library| library.with(command))
    };
    let test = script("test").or(artisan("test")).or(tool("phpunit/phpunit", "vendor/bin/phpunit"));
    (package.test, package.lint) =
        (test, script("lint").or(tool("laravel/pint", "vendor/bin/pint --test")));
    (package.migrate, package.seed) = (artisan("migrate"), artisan("db:seed"));
    package.start = artisan("serve --port ${PORT:-8000}")
        .or(site.given(&["public/index.php"], "php -S 127.0.0.1:${PORT:-8000} -t public"));
    package.health = site.tree.search(&site.dir, &["bootstrap/app.php"], &HEALTH);
}
