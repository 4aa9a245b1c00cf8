//! Go.

use crate::detect::code::Sign;
use crate::detect::package::Site;
use crate::detect::pattern::Pattern;
use crate::detect::{Fact, Package};
use crate::fs::TreePath;
use crate::shell::shell_word;

static MODULE: Pattern = Pattern::new(r"^module\s+(?:\S*/)?([\w.-]+)");
static VERSION: Pattern = Pattern::new(r"^go\s+(\d\S*)");
static REQUIREMENT: Pattern = Pattern::new(r"^(?:require)?[ \t]+(\S+\.\S+) v\S+[ \t]*$");

pub fn describe(site: &Site, manifest: &TreePath, package: &mut Package) {
    let usual = |command: &str| Some(Fact::new(command, manifest));
    package.name = site.listed(manifest, &MODULE).pop().map(|name| name.value);
    package.version = site.listed(manifest, &VERSION).pop();
    package.libraries = site.listed(manifest, &REQUIREMENT);
    (package.manager, package.build, package.test) =
        (usual("go"), usual("go build ./..."), usual("go test ./..."));
    package.lint = site
        .given(&[".golangci.yml", ".golangci.yaml"], "golangci-lint run")
        .or(usual("go vet ./..."));

    let programs = || site.sightings.iter().filter(|seen| seen.sign == Sign::Main);
    let run = |file: &TreePath| match site.way_to(&file.folder()).as_str() {
        "." => "go run .".to_owned(),
        folder => format!("go run {}", shell_word(format!("./{folder}"))),
    };
    let named = |name: &str| {
        programs()
            .find(|seen| seen.file.folder().name() == name)
            .map(|seen| seen.fact(run(&seen.file)))
    };
    let listens = |file: &TreePath| {
        site.sightings.iter().any(|seen| {
            matches!(seen.sign, Sign::Listens(_)) && seen.file.folder() == file.folder()
        })
    };
    let server = programs().min_by_key(|seen| {
        let folder = seen.file.folder();
        (
            !listens(&seen.file),
            !["server", "api", "web", "app"].contains(&folder.name()),
            ["migrate", "seed"].contains(&folder.name()),
        )
    });
    package.program = server.map(|seen| seen.fact(()));
    package.start = server.map(|seen| seen.fact(run(&seen.file)));
    (package.migrate, package.seed, package.is_slow) = (named("migrate"), named("seed"), true);
}
