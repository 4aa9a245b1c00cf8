//! Ruby.

use crate::detect::package::Site;
use crate::detect::pattern::Pattern;
use crate::detect::{Fact, Package};
use crate::fs::TreePath;

static GEM: Pattern = Pattern::new(r#"^[ \t]*gem[ (]+["']([\w-]+)"#);
static HEALTH: Pattern =
    Pattern::new(r#"get\s+["']/?([\w/-]+)["']\s*(?:=>|,\s*to:)\s*["']rails/health"#);

pub fn describe(site: &Site, manifest: &TreePath, package: &mut Package) {
    package.version = site.pinned_version(&[".ruby-version"]);
    package.libraries = site.listed(manifest, &GEM);
    package.manager = Some(Fact::new("bundler", manifest));
    package.prepare = Some("bundle check || bundle install".into());
    package.program = site.given(&["exe"], "").map(|folder| folder.with(()));
    let with = |name: &str, command: &str| {
        package.library(name).map(|library| library.with(format!("bundle exec {command}")))
    };
    let [rspec, rspec_rails, test, lint, migrate, server] = [
        ("rspec", "rspec"),
        ("rspec-rails", "rspec"),
        ("rails", "rails test"),
        ("rubocop", "rubocop"),
        ("rails", "rails db:prepare"),
        ("rails", "rails server"),
    ]
    .map(|(name, command)| with(name, command));
    (package.test, package.lint, package.migrate) = (rspec.or(rspec_rails).or(test), lint, migrate);
    package.seed = site.given(&["db/seeds.rb"], "bundle exec rails db:seed");
    package.start =
        server.or(site.given(&["config.ru"], "bundle exec rackup --port ${PORT:-9292}"));
    package.health = site
        .tree
        .search(&site.dir, &["config/routes.rb"], &HEALTH)
        .map(|path| path.with(format!("/{}", path.value)));
}
