//! JavaScript and TypeScript.

use crate::detect::code::Sign;
use crate::detect::manifest::Manifest;
use crate::detect::package::Site;
use crate::detect::pattern::Pattern;
use crate::detect::{Fact, Package};
use crate::fs::TreePath;
use crate::shell::shell_word;

const LOCKS: [(&str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("pnpm-workspace.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
];

pub fn describe(site: &Site, _: &TreePath, package: &mut Package) {
    let manifest = Manifest::read(site.tree, &site.dir, "package.json");
    package.name = manifest.text(&["name"]).map(|name| name.value);
    package.description = manifest.text(&["description"]).map(|text| text.value);
    package.version =
        site.pinned_version(&[".nvmrc", ".node-version"]).or(manifest.text(&["engines", "node"]));
    package.libraries =
        [manifest.names(&["dependencies"]), manifest.names(&["devDependencies"])].concat();
    package.program = manifest.has(&["bin"]);
    package.has_members = manifest.has(&["workspaces"]).is_some()
        || site.tree.find(&site.dir, &["pnpm-workspace.yaml"]).is_some();
    let typescript =
        site.given(&["tsconfig.json"], "typescript").or(package.library("typescript").cloned());
    package.language = typescript.or(package.language.take());

    let (manager, top) = manager(site, &manifest);
    let tool = manager.value.clone();
    // Where a dependency is hoisted, the package has no node_modules of its own.
    let (modules, install) = match site.way_to(&top).as_str() {
        "." => ("node_modules".into(), format!("{tool} install")),
        up => (format!("{up}/node_modules"), format!("(cd {up} && {tool} install)")),
    };
    let has_modules =
        !package.libraries.is_empty() && site.tree.find(&top, &[".pnp.cjs"]).is_none();
    package.prepare = has_modules.then(|| format!("test -d {modules} || {install}"));
    package.manager = site.tree.find(&site.dir, &["package.json"]).map(|_| manager);

    let mut script = |names: &[&str]| {
        let (name, body) =
            names.iter().find_map(|name| Some((*name, manifest.text(&["scripts", name])?)))?;
        let command = match (tool.as_str(), name) {
            (_, "test") if body.value.contains("no test specified") => return None,
            ("npm" | "yarn" | "pnpm", "start" | "test") => format!("{tool} {name}"),
            _ => format!("{tool} run {name}"),
        };
        package.scripts.insert(command.clone(), with_called(&manifest, &body.value, 3));
        Some(body.with(command))
    };
    // A Procfile or a Dockerfile may name either, whichever the package would start by itself.
    let [_, start, build, test, lint, migrate, seed] = [
        &["start"][..],
        &["dev", "start:dev", "develop", "start", "serve"],
        &["build"],
        &["test"],
        &["lint"],
        &["db:migrate", "migrate", "migrate:dev", "migration:run"],
        &["db:seed", "seed"],
    ]
    .map(&mut script);
    (package.build, package.test, package.lint, package.seed) = (build, test, lint, seed);
    package.start = start.or_else(|| {
        let is_script = |file: &TreePath| {
            [".js", ".mjs", ".cjs"].iter().any(|ending| file.name().ends_with(ending))
        };
        let seen = site
            .sightings
            .iter()
            .find(|seen| matches!(seen.sign, Sign::Listens(_)) && is_script(&seen.file))?;
        Some(seen.fact(format!("node {}", shell_word(site.way_to(&seen.file)))))
    });

    static PROVIDER: Pattern = Pattern::new(r#"provider\s*=\s*"(postgresql|mysql|mongodb)""#);
    package.libraries.extend(site.tree.search(&site.dir, &["prisma/schema.prisma"], &PROVIDER));
    package.migrate = migrate
        .or_else(|| site.given(&["prisma/schema.prisma"], "npx prisma migrate deploy"))
        .or_else(|| {
            site.given(&["drizzle.config.ts", "drizzle.config.js"], "npx drizzle-kit migrate")
        })
        .or_else(|| site.given(&["knexfile.js", "knexfile.ts"], "npx knex migrate:latest"));
    package.seed = package
        .seed
        .take()
        .or(manifest.has(&["prisma", "seed"]).map(|seed| seed.with("npx prisma db seed")));
}

/// A script's text, followed by that of the scripts that it runs, so many levels deep.
fn with_called(manifest: &Manifest, script: &str, depth: usize) -> String {
    static CALL: Pattern = Pattern::new(r"\b(?:npm run|(?:yarn|pnpm|bun)(?: run)?) ([\w:.-]+)");
    let called = CALL.all(script).take(if depth > 0 { 4 } else { 0 });
    let bodies = called.filter_map(|call| manifest.text(&["scripts", call.taken()]));
    bodies.fold(script.to_owned(), |text, body| {
        text + "\n" + &with_called(manifest, &body.value, depth - 1)
    })
}

/// Also gives the folder that it installs into.
fn manager(site: &Site, own: &Manifest) -> (Fact, TreePath) {
    let is_top = |dir: &TreePath| {
        let has_members =
            || Manifest::read(site.tree, dir, "package.json").has(&["workspaces"]).is_some();
        match *dir == site.dir {
            true => site.tree.find(dir, &LOCKS.map(|(name, _)| name)).is_some(),
            false => site.tree.find(dir, &["pnpm-workspace.yaml"]).is_some() || has_members(),
        }
    };
    let top = site.dir.descent().into_iter().rfind(is_top).unwrap_or(site.dir.clone());
    let locked = LOCKS
        .iter()
        .find_map(|(name, tool)| Some(Fact::new(*tool, site.tree.find(&top, &[name])?)));
    let declared = || {
        let field = Manifest::read(site.tree, &top, "package.json").text(&["packageManager"])?;
        LOCKS
            .iter()
            .find(|(_, tool)| field.value.starts_with(&format!("{tool}@")))
            .map(|(_, tool)| field.with(*tool))
    };
    (
        locked
            .or_else(declared)
            .unwrap_or_else(|| Fact::new("npm", format!("{}, with no lock file", own.path))),
        top,
    )
}
