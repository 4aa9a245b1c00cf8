//! Describes a JavaScript or TypeScript package from `package.json` and its lock file.

use crate::config::matches_pattern;
use crate::detect::code::Feature;
use crate::detect::context::PackageContext;
use crate::detect::doubt::Doubt;
use crate::detect::fact::Fact;
use crate::detect::manifest::Manifest;
use crate::detect::package::Package;
use crate::detect::pattern::Pattern;
use crate::detect::scripts::{builds, needs_build, only_builds, runs_several_programs};
use crate::fs::TreePath;
use crate::shell::shell_word;

/// Pairs of a file name and the package manager that writes that file, in order of priority.
const LOCK_FILES: [(&str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("pnpm-workspace.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
];

/// The scripts that can start a package in development, in order of priority.
const START_SCRIPTS: [&str; 6] = ["dev", "dev:watch", "start:dev", "develop", "start", "serve"];

/// The `package.json` beside the manifest of another language. It is usually for the assets.
pub fn describe_assets(context: &PackageContext) -> Option<Package> {
    let manifest = context.files.find(&context.dir, &["package.json"])?;
    let mut assets = Package::default();
    describe(context, &manifest, &mut assets);
    Some(assets)
}

/// Makes `package`, which is in another language, also install the libraries for its assets.
pub fn install_javascript_libraries(context: &PackageContext, package: &mut Package) {
    if let Some(install) = describe_assets(context).and_then(|assets| assets.before_start) {
        package.add_before_start(&install);
    }
}

/// Fills in `package` from `package.json` and the other files of the package.
pub fn describe(context: &PackageContext, _: &TreePath, package: &mut Package) {
    let manifest = Manifest::read(context.files, &context.dir, "package.json");
    package.name = manifest.text(&["name"]).map(|name| name.value);
    package.description = manifest.text(&["description"]).map(|text| text.value);
    package.language_version = context
        .pinned_version(&[".nvmrc", ".node-version"])
        .or(manifest.text(&["engines", "node"]));
    package.libraries =
        [manifest.names(&["dependencies"]), manifest.names(&["devDependencies"])].concat();
    package.executable = manifest.locate(&["bin"]);
    package.has_members = manifest.locate(&["workspaces"]).is_some()
        || context.files.find(&context.dir, &["pnpm-workspace.yaml"]).is_some();
    let typescript = context
        .if_file_exists(&["tsconfig.json"], "typescript")
        .or(package.library("typescript").cloned());
    package.language = typescript.or(package.language.take());

    let PackageManager { name: manager, install_dir } = find_package_manager(context, &manifest);
    let tool = manager.value.clone();
    // In a monorepo, dependencies are installed at the root, not in the package's own directory.
    let (modules, install) = match context.relative_path(&install_dir).as_str() {
        "." => ("node_modules".into(), format!("{tool} install")),
        root => (format!("{root}/node_modules"), format!("(cd {root} && {tool} install)")),
    };
    let needs_node_modules =
        !package.libraries.is_empty() && context.files.find(&install_dir, &[".pnp.cjs"]).is_none();
    package.before_start = needs_node_modules.then(|| format!("test -d {modules} || {install}"));
    package.package_manager = context.files.find(&context.dir, &["package.json"]).map(|_| manager);

    describe_scripts(context, &manifest, &tool, package);
    describe_database(context, &manifest, package);
}

/// Takes the package's commands from the `scripts` table. `tool` is the package manager.
fn describe_scripts(
    context: &PackageContext,
    manifest: &Manifest,
    tool: &str,
    package: &mut Package,
) {
    let mut script = |names: &[&str]| {
        let (name, body) =
            names.iter().find_map(|name| Some((*name, manifest.text(&["scripts", name])?)))?;
        let command = match (tool, name) {
            (_, "test") if body.value.contains("no test specified") => return None,
            ("npm" | "yarn" | "pnpm", "start" | "test") => format!("{tool} {name}"),
            _ => format!("{tool} run {name}"),
        };
        let mut text = with_called_scripts(manifest, &body.value, 3);
        if let Some(before) = manifest.text(&["scripts", &format!("pre{name}")]) {
            text = format!("{text}\n{}", before.value);
        }
        package.scripts.insert(command.clone(), text);
        Some(body.with_value(command))
    };
    let mut starts: Vec<_> = START_SCRIPTS.iter().filter_map(|name| script(&[name])).collect();
    package.build = script(&["build"]);
    package.test = script(&["test"]);
    package.lint = script(&["lint"]);
    package.migrate = script(&["db:migrate", "migrate", "migrate:dev", "migration:run"]);
    package.seed = script(&["db:seed", "seed"]);

    package.is_built_in_development =
        starts.first().is_some_and(|start| only_builds(package.script_of(&start.value)));
    starts.retain(|start| !only_builds(package.script_of(&start.value)));
    let works = |start: &&Fact| !needs_build(context, package.script_of(&start.value));
    if let Some(start) = starts.iter().find(works) {
        package.is_slow_to_start = builds(package.script_of(&start.value));
        package.has_development_command = true;
        package.start = Some(start.clone());
    } else {
        package.doubt = starts.first().map(|_| Doubt::NeedsBuild);
        package.start = starts.into_iter().next().or_else(|| node_command(context));
    }
}

/// A command that runs the first JavaScript file that listens for connections.
fn node_command(context: &PackageContext) -> Option<Fact> {
    let is_script = |file: &TreePath| {
        [".js", ".mjs", ".cjs"].iter().any(|extension| file.file_name().ends_with(extension))
    };
    let matched = context.feature_matches.iter().find(|matched| {
        matches!(matched.feature, Feature::Listens(_))
            && is_script(&matched.file)
            && context.is_near_top(&matched.file)
    })?;
    Some(matched.fact(format!("node {}", shell_word(context.relative_path(&matched.file)))))
}

/// Adds the database and the commands of Prisma, Drizzle or Knex. The package's own scripts have
/// priority over these commands.
fn describe_database(context: &PackageContext, manifest: &Manifest, package: &mut Package) {
    static PROVIDER: Pattern = Pattern::new(r#"provider\s*=\s*"(postgresql|mysql|mongodb)""#);
    package.libraries.extend(context.files.search(
        &context.dir,
        &["prisma/schema.prisma"],
        &PROVIDER,
    ));
    package.migrate = package
        .migrate
        .take()
        .or_else(|| context.if_file_exists(&["prisma/schema.prisma"], "npx prisma migrate deploy"))
        .or_else(|| {
            context.if_file_exists(
                &["drizzle.config.ts", "drizzle.config.js"],
                "npx drizzle-kit migrate",
            )
        })
        .or_else(|| {
            context.if_file_exists(&["knexfile.js", "knexfile.ts"], "npx knex migrate:latest")
        });
    package.seed = package
        .seed
        .take()
        .or(manifest.locate(&["prisma", "seed"]).map(|seed| seed.with_value("npx prisma db seed")));
}

/// The text of a script, followed by the text of the scripts that it calls, up to `depth` levels.
fn with_called_scripts(manifest: &Manifest, script: &str, depth: usize) -> String {
    static CALL: Pattern = Pattern::new(r"\b(?:npm run|(?:yarn|pnpm|bun)(?: run)?) ([\w:.-]+)");
    let mut text = script.to_owned();
    if depth == 0 {
        return text;
    }
    let mut names: Vec<_> = CALL.all(script).map(|call| call.first_capture().to_owned()).collect();
    // A runner takes the names of scripts, as in `run-p dev:*` or `concurrently npm:api`.
    if runs_several_programs(script) {
        let words = script.split([' ', '"', '\'']).map(|word| word.trim_start_matches("npm:"));
        let patterns: Vec<_> = words.collect();
        let all = manifest.json(&["scripts"]);
        let all = all.as_object().into_iter().flat_map(|table| table.keys());
        let is_named = |name: &&String| patterns.iter().any(|it| matches_pattern(it, name));
        names.extend(all.filter(is_named).cloned());
    }
    for name in names.iter().take(6) {
        if let Some(body) = manifest.text(&["scripts", name]).filter(|body| body.value != script) {
            text.push('\n');
            text.push_str(&with_called_scripts(manifest, &body.value, depth - 1));
        }
    }
    text
}

struct PackageManager {
    /// `npm`, `pnpm`, `yarn` or `bun`.
    name: Fact,
    /// The directory in which the dependencies are installed.
    install_dir: TreePath,
}

/// Finds the package manager from a lock file, or else from the `packageManager` field. The default
/// is npm.
fn find_package_manager(context: &PackageContext, manifest: &Manifest) -> PackageManager {
    let is_install_dir = |dir: &TreePath| {
        let has_members =
            || Manifest::read(context.files, dir, "package.json").locate(&["workspaces"]).is_some();
        if *dir == context.dir {
            context.files.find(dir, &LOCK_FILES.map(|(name, _)| name)).is_some()
        } else {
            context.files.find(dir, &["pnpm-workspace.yaml"]).is_some() || has_members()
        }
    };
    let install_dir =
        context.dir.ancestors().into_iter().rfind(is_install_dir).unwrap_or(context.dir.clone());
    let from_lock_file = LOCK_FILES.iter().find_map(|(name, tool)| {
        Some(Fact::new(*tool, context.files.find(&install_dir, &[name])?))
    });
    let declared = || {
        let field = Manifest::read(context.files, &install_dir, "package.json")
            .text(&["packageManager"])?;
        LOCK_FILES
            .iter()
            .find(|(_, tool)| field.value.starts_with(&format!("{tool}@")))
            .map(|(_, tool)| field.with_value(*tool))
    };
    let manager = from_lock_file
        .or_else(declared)
        .unwrap_or_else(|| Fact::new("npm", format!("{}, with no lock file", manifest.path)));
    PackageManager { name: manager, install_dir }
}
