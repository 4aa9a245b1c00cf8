//! Describes a Go module from `go.mod` and its `main` packages.

use crate::detect::code::Feature;
use crate::detect::context::PackageContext;
use crate::detect::fact::Fact;
use crate::detect::package::Package;
use crate::detect::pattern::Pattern;
use crate::fs::TreePath;
use crate::shell::shell_word;

static MODULE: Pattern = Pattern::new(r"^module\s+(?:\S*/)?([\w.-]+)");
static VERSION: Pattern = Pattern::new(r"^go\s+(\d\S*)");
static REQUIREMENT: Pattern = Pattern::new(r"^(?:require)?[ \t]+(\S+\.\S+) v\S+[ \t]*$");

/// Fills in `package` from `go.mod` and the other files of the package.
pub fn describe(context: &PackageContext, manifest: &TreePath, package: &mut Package) {
    let standard = |command: &str| Some(Fact::new(command, manifest));
    package.name = context.captures_in(manifest, &MODULE).pop().map(|name| name.value);
    package.language_version = context.captures_in(manifest, &VERSION).pop();
    package.libraries = context.captures_in(manifest, &REQUIREMENT);
    package.package_manager = standard("go");
    package.build = standard("go build ./...");
    package.test = standard("go test ./...");
    package.lint = context
        .if_file_exists(&[".golangci.yml", ".golangci.yaml"], "golangci-lint run")
        .or(standard("go vet ./..."));

    let programs =
        || context.feature_matches.iter().filter(|matched| matched.feature == Feature::EntryPoint);
    let run_command = |file: &TreePath| match context.relative_path(&file.parent()).as_str() {
        "." => "go run .".to_owned(),
        directory => format!("go run {}", shell_word(format!("./{directory}"))),
    };
    let run_command_named = |name: &str| {
        programs()
            .find(|matched| matched.file.parent().file_name() == name)
            .map(|matched| matched.fact(run_command(&matched.file)))
    };
    let listens = |file: &TreePath| {
        context.feature_matches.iter().any(|matched| {
            matches!(matched.feature, Feature::Listens(_)) && matched.file.parent() == file.parent()
        })
    };
    // Prefer a program that listens, then one with a usual server name, then one that is not a
    // database task.
    let server = programs().min_by_key(|matched| {
        let directory = matched.file.parent();
        (
            !listens(&matched.file),
            !["server", "api", "web", "app"].contains(&directory.file_name()),
            ["migrate", "seed"].contains(&directory.file_name()),
        )
    });
    package.executable = server.map(|matched| matched.fact(()));
    package.start = server.map(|matched| matched.fact(run_command(&matched.file)));
    package.migrate = run_command_named("migrate");
    package.seed = run_command_named("seed");
    package.is_slow_to_start = true;
}
