//! Describes a Ruby package from its Gemfile and the conventions of Rails.

use crate::detect::context::PackageContext;
use crate::detect::fact::Fact;
use crate::detect::package::Package;
use crate::detect::pattern::Pattern;
use crate::fs::TreePath;

static GEM: Pattern = Pattern::new(r#"^[ \t]*gem[ (]+["']([\w-]+)"#);
static HEALTH: Pattern =
    Pattern::new(r#"get\s+["']/?([\w/-]+)["']\s*(?:=>|,\s*to:)\s*["']rails/health"#);

/// Fills in `package` from the Gemfile and the other files of the package.
pub fn describe(context: &PackageContext, manifest: &TreePath, package: &mut Package) {
    package.language_version = context.pinned_version(&[".ruby-version"]);
    package.libraries = context.captures_in(manifest, &GEM);
    package.package_manager = Some(Fact::new("bundler", manifest));
    package.before_start = Some("bundle check || bundle install".into());
    package.executable =
        context.if_file_exists(&["exe"], "").map(|directory| directory.with_value(()));
    package.test = if_gem(package, "rspec", "rspec")
        .or(if_gem(package, "rspec-rails", "rspec"))
        .or(if_gem(package, "rails", "rails test"));
    package.lint = if_gem(package, "rubocop", "rubocop");
    package.migrate = if_gem(package, "rails", "rails db:prepare");
    package.seed = context.if_file_exists(&["db/seeds.rb"], "bundle exec rails db:seed");
    package.start = if_gem(package, "rails", "rails server")
        .filter(|_| context.files.find(&context.dir, &["config"]).is_some())
        .or(context.if_file_exists(&["config.ru"], "bundle exec rackup --port ${PORT:-9292}"));
    package.has_development_command = package.start.is_some();
    package.health_path = context
        .files
        .search(&context.dir, &["config/routes.rb"], &HEALTH)
        .map(|path| path.with_value(format!("/{}", path.value)));
}

/// Returns `bundle exec COMMAND` if the package depends on `gem`.
fn if_gem(package: &Package, gem: &str, command: &str) -> Option<Fact> {
    package.library(gem).map(|library| library.with_value(format!("bundle exec {command}")))
}
