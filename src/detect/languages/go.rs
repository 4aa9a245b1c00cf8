//! Describes a Go module from `go.mod` and its `main` packages.

use crate::detect::code::Feature;
use crate::detect::context::PackageContext;
use crate::detect::doubt::Doubt;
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
    let has_main_name = |dir: &TreePath| {
        *dir == context.dir
            || package.name.as_deref() == Some(dir.file_name())
            || ["server", "api", "web", "app"].contains(&dir.file_name())
    };
    let is_task = |dir: &TreePath| ["migrate", "seed"].contains(&dir.file_name());
    let server = programs().min_by_key(|matched| {
        let dir = matched.file.parent();
        (
            !has_main_name(&dir),
            !listens(&matched.file),
            is_task(&dir),
            matched.file.file_name() != "main.go",
        )
    });
    let is_unclear = server.is_some_and(|server| {
        let dir = server.file.parent();
        let mut others = programs().map(|matched| matched.file.parent());
        !has_main_name(&dir)
            && !listens(&server.file)
            && others.any(|it| it != dir && !is_task(&it))
    });
    let embeds_build = context.feature_matches.iter().any(|matched| {
        matches!(&matched.feature, Feature::Embeds(path)
            if context.files.find(&matched.file.parent(), &[path]).is_none())
    });
    package.doubt =
        is_unclear.then_some(Doubt::SeveralPrograms).or(embeds_build.then_some(Doubt::EmbedsBuild));
    package.executable = server.map(|matched| matched.fact(()));
    package.start = server.map(|matched| matched.fact(run_command(&matched.file)));
    package.migrate = run_command_named("migrate");
    package.seed = run_command_named("seed");
    package.is_slow_to_start = true;
}
