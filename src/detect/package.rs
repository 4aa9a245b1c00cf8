//! The packages of a work tree, and all that is concluded of each.

use std::collections::BTreeMap;

use super::code::{Code, Read, Sighting, Sign};
use super::languages::{Ecosystem, in_environment};
use super::pattern::Pattern;
use super::tree::is_aside;
use super::{Backend, Container, Fact, Port, Tree, port, start};
use crate::fs::TreePath;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProjectKind {
    Library,
    Cli,
    Frontend,
    WebApi,
    Hybrid,
}

impl ProjectKind {
    pub fn name(self) -> &'static str {
        ["library", "cli", "frontend", "web-api", "hybrid"][self as usize]
    }

    /// Of a thing that is both.
    pub fn and(self, other: Self) -> Self {
        if self == other || self.min(other) == Self::Library {
            self.max(other)
        } else {
            Self::Hybrid
        }
    }
}

#[derive(Default)]
pub struct Package {
    pub dir: TreePath,
    pub name: Option<String>,
    pub description: Option<String>,
    pub language: Option<Fact>,
    pub version: Option<Fact>,
    pub manager: Option<Fact>,
    pub kind: Option<Fact<ProjectKind>>,
    pub loader: Option<Fact>,
    pub build: Option<Fact>,
    pub test: Option<Fact>,
    pub lint: Option<Fact>,
    pub migrate: Option<Fact>,
    pub seed: Option<Fact>,
    pub start: Option<Fact>,
    /// What must have run before `start` can, and is quick once it has.
    pub prepare: Option<String>,
    /// What installs its libraries, where that cannot be done for the user.
    pub install: Option<Fact>,
    /// `start` compiles it first.
    pub is_slow: bool,
    pub port: Option<Fact<Port>>,
    pub health: Option<Fact>,
    /// The other processes of its Procfile.
    pub workers: Vec<(String, Fact)>,
    pub needs: Vec<Fact<Backend>>,
    /// It is the root of a workspace, whose members do the work.
    pub has_members: bool,
    pub(super) libraries: Vec<Fact>,
    /// What says that it is a program for a terminal.
    pub(super) program: Option<Fact<()>>,
    /// The text of each command that only names a script.
    pub(super) scripts: BTreeMap<String, String>,
}

/// A package's folder, and what was seen in the code that belongs to it.
pub(super) struct Site<'a> {
    pub tree: &'a Tree<'a>,
    pub dir: TreePath,
    pub reads: Vec<&'a Read>,
    pub sightings: Vec<&'a Sighting>,
}

#[rustfmt::skip]
const SERVERS: &[&str] = &[
    "express", "fastify", "koa", "hono", "@nestjs/core", "@hapi/hapi", "elysia", "django", "flask", "fastapi", "starlette",
    "litestar", "quart", "sanic", "tornado", "github.com/gin-gonic/gin", "github.com/labstack/echo", "github.com/gofiber/fiber",
    "github.com/go-chi/chi", "github.com/gorilla/mux", "axum", "actix-web", "rocket", "warp", "poem", "tiny_http",
    "spring-boot-starter-web", "spring-boot-starter-webmvc", "spring-boot-starter-webflux", "quarkus-rest", "javalin", "rails",
    "sinatra", "laravel/framework", "symfony/framework-bundle", "slim/slim",
];
/// Entries of a Procfile that are run by hand or at a deployment, and end by themselves.
const ONE_OFFS: &[&str] =
    &["console", "migrate", "postdeploy", "predeploy", "rake", "seed", "setup", "shell", "test"];
const FRONTENDS: &[&str] = &[
    "next",
    "nuxt",
    "astro",
    "react-scripts",
    "@angular/cli",
    "@vue/cli-service",
    "@sveltejs/kit",
    "gatsby",
    "vite",
];

pub(super) fn all(tree: &Tree, code: &Code, containers: &[Container]) -> Vec<Package> {
    let mut marks = BTreeMap::<TreePath, (Ecosystem, &TreePath)>::new();
    let manifests = tree.files.iter().filter_map(|file| Some((Ecosystem::of(file.name())?, file)));
    let manifests =
        manifests.filter(|(_, file)| !is_aside(file) && !file.as_str().starts_with('.'));
    for mark in manifests.filter(|(ecosystem, file)| !is_for_tools(tree, code, *ecosystem, file)) {
        marks.entry(mark.1.folder()).and_modify(|known| *known = mark.min(*known)).or_insert(mark);
    }
    // A script or two need no manifest.
    let programs =
        code.sightings.iter().filter(|seen| seen.sign.serves() || seen.sign == Sign::Main);
    if let Some(mark) = programs
        .filter(|_| marks.is_empty())
        .find_map(|seen| Some((Ecosystem::of_source(&seen.file)?, &seen.file)))
    {
        marks.insert(TreePath::default(), mark);
    }
    let site =
        |dir: &TreePath| Site { tree, dir: dir.clone(), reads: Vec::new(), sightings: Vec::new() };
    let mut sites: BTreeMap<_, _> =
        marks.keys().chain([&TreePath::default()]).map(|dir| (dir.clone(), site(dir))).collect();
    let owner = |file: &TreePath| {
        file.folder().descent().into_iter().rfind(|dir| marks.contains_key(dir)).unwrap_or_default()
    };
    for read in code.reads.iter().filter(|read| !is_aside(&read.file)) {
        sites.entry(owner(&read.file)).and_modify(|site| site.reads.push(read));
    }
    for seen in &code.sightings {
        sites.entry(owner(&seen.file)).and_modify(|site| site.sightings.push(seen));
    }
    let described =
        sites.values().map(|site| describe(site, marks.get(&site.dir).copied(), containers));
    let mut packages: Vec<_> =
        described.filter(|package| package.language.is_some() || package.start.is_some()).collect();
    // A root script that runs the members would start each of them twice.
    if let [root, members @ ..] = &mut packages[..]
        && (root.has_members || root.language.is_none())
        && members.iter().any(|member| member.start.is_some() && root.dir.holds(&member.dir))
    {
        root.has_members = !is_a_server_too(root, &sites[&root.dir]);
        if root.has_members {
            (root.start, root.port, root.health, root.kind) = (None, None, None, None);
        }
    }
    packages
}

/// Whether a Python manifest beside a `package.json` only lists tools, such as pre-commit.
fn is_for_tools(tree: &Tree, code: &Code, ecosystem: Ecosystem, manifest: &TreePath) -> bool {
    let dir = manifest.folder();
    let serves = |language| {
        code.sightings.iter().any(|seen| {
            seen.sign.serves()
                && dir.holds(&seen.file)
                && seen.file.name().ends_with(".py") == (language == Ecosystem::Python)
        })
    };
    ecosystem == Ecosystem::Python
        && tree.find(&dir, &["package.json"]).is_some()
        && tree.find(&dir, &["manage.py"]).is_none()
        && !serves(Ecosystem::Python)
        && (serves(Ecosystem::JavaScript)
            || !tree.below(&dir).any(|file| file.name().ends_with(".py")))
}

/// Whether the root of a workspace has a server of its own, and a script that starts only that.
fn is_a_server_too(root: &Package, site: &Site) -> bool {
    static RUNS_OTHERS: Pattern = Pattern::new(
        r"concurrently|turbo|lerna|\bnx |npm-run-all|run-[ps] |workspace| -(?:w|r|F|-filter|-prefix|-cwd)\b|\bcd ",
    );
    let script = root.start.as_ref().and_then(|start| root.scripts.get(&start.value));
    site.sightings.iter().any(|seen| seen.sign.serves())
        && root.start.is_some()
        && !script.is_some_and(|script| RUNS_OTHERS.is_in(script))
}

fn describe(
    site: &Site,
    mark: Option<(Ecosystem, &TreePath)>,
    containers: &[Container],
) -> Package {
    let mut package = Package { dir: site.dir.clone(), ..Package::default() };
    if let Some((ecosystem, manifest)) = mark {
        ecosystem.describe(site, manifest, &mut package);
    }
    let mut make = |names: &[&str]| {
        let (command, recipe) = start::make_target(site, names)?;
        package.scripts.insert(command.value.clone(), recipe);
        Some(command)
    };
    let made = [
        &["build"][..],
        &["test"],
        &["lint"],
        &["migrate", "db-migrate", "migrate-up"],
        &["seed", "db-seed"],
    ]
    .map(&mut make);
    let run = make(&["dev", "run", "serve", "start", "server", "runserver"]);
    let Package { build, test, lint, migrate, seed, .. } = &mut package;
    for (command, made) in [build, test, lint, migrate, seed].into_iter().zip(made) {
        *command = made.or(command.take());
    }

    package.workers = start::processes(site);
    for (_, command) in &mut package.workers {
        *command = in_environment(site, package.manager.as_ref(), command);
    }
    let mut process = |name: &str| {
        package
            .workers
            .extract_if(.., |(other, _)| other == name)
            .next()
            .map(|(_, command)| command)
    };
    let (web, release) = (process("web"), process("release").or_else(|| process("migrate")));
    package.workers.retain(|(name, _)| !ONE_OFFS.contains(&name.as_str()));
    package.migrate = package.migrate.take().or(release);
    package.kind = kind(site, &package, web.as_ref()).filter(|_| mark.is_some() || web.is_some());
    let serves = package.kind.as_ref().is_some_and(|kind| kind.value > ProjectKind::Cli);
    let contained = || start::from_containers(site, containers);
    let written =
        web.or_else(|| Some(in_environment(site, package.manager.as_ref(), &contained()?))).or(run);
    // For a tool or a library, `run` or `start` ends by itself. `dev` in a package.json rarely does.
    let is_plain_script = package.start.is_some()
        && package.scripts.contains_key("npm start")
        && package.program.is_none();
    package.start = written.or(package.start.take()).filter(|_| serves || is_plain_script);

    if let Some(start) = &package.start {
        let script = start.with(format!(
            "{}\n{}",
            start.value,
            package.scripts.get(&start.value).map_or("", String::as_str)
        ));
        package.port = port::of(site, &script);
    }
    package.health = health(site).or(package.health.take()).filter(|_| serves);
    package.loader = site.tree.workspace.config.app(site.tree.root(), &site.dir, None).map(|app| {
        let source = if app.declared {
            crate::config::FILE.into()
        } else {
            mark.map_or(app.folder.to_string(), |(_, file)| file.to_string())
        };
        Fact::new(app.loader.name(), source)
    });
    let listed = package
        .libraries
        .iter()
        .filter_map(|library| Some(library.with(Backend::of_library(&library.value)?)));
    let imported = site.sightings.iter().filter_map(|seen| {
        if let Sign::Imports(backend) = seen.sign { Some(seen.fact(backend)) } else { None }
    });
    package.needs = listed.chain(imported).collect();
    package.needs.sort_by_key(|need| need.value);
    package.needs.dedup_by_key(|need| need.value);
    package
}

fn kind(site: &Site, package: &Package, web: Option<&Fact>) -> Option<Fact<ProjectKind>> {
    let library = |names: &[&str]| {
        let is_named = |library: &&Fact| {
            names.iter().any(|name| {
                library.value == *name || library.value.starts_with(&format!("{name}/v"))
            })
        };
        package.libraries.iter().find(is_named)
    };
    let listens = site.sightings.iter().find(|seen| seen.sign.serves());
    let has_page = site.tree.find(&site.dir, &["index.html"]).is_some();
    let frontend = library(FRONTENDS).filter(|library| library.value != "vite" || has_page);
    let server = library(SERVERS)
        .or(web.filter(|_| frontend.is_none()))
        .map(|fact| fact.with(ProjectKind::WebApi));
    let server = server
        .or(listens.filter(|_| frontend.is_none()).map(|seen| seen.fact(ProjectKind::WebApi)));
    // Code that could serve, and that nothing starts, is a library for servers.
    let is_compiled = package
        .language
        .as_ref()
        .is_some_and(|language| ["go", "rust"].contains(&&*language.value));
    let server = server.filter(|_| !is_compiled || package.program.is_some() || web.is_some());
    let is_tool =
        library(&["commander", "yargs", "click", "typer", "github.com/spf13/cobra"]).is_some();
    let tool =
        package.program.as_ref().filter(|_| server.is_none() && frontend.is_none() || is_tool);
    let kinds = [
        server,
        frontend.map(|fact| fact.with(ProjectKind::Frontend)),
        tool.map(|fact| fact.with(ProjectKind::Cli)),
    ];
    let both = |a: Fact<ProjectKind>, b: Fact<ProjectKind>| {
        Fact::new(a.value.and(b.value), format!("{}, {}", a.source, b.source))
    };
    kinds
        .into_iter()
        .flatten()
        .reduce(both)
        .or(package.language.as_ref().map(|language| language.with(ProjectKind::Library)))
}

fn health(site: &Site) -> Option<Fact> {
    // Where routers are mounted under prefixes, the path of a route on one is not its address.
    let has_prefixes = site.sightings.iter().any(|seen| seen.sign == Sign::Mounts);
    let routes = site.sightings.iter().filter_map(|seen| match &seen.sign {
        Sign::Health { path, is_on_app } if *is_on_app || !has_prefixes => {
            Some(seen.fact::<String>(path))
        }
        _ => None,
    });
    // Next.js, Nuxt and SvelteKit name a route by its file.
    let by_file = site
        .tree
        .below(&site.dir)
        .filter(|file| file.as_str().contains("health") && !is_aside(file))
        .filter_map(|file| {
            let inside = file.as_str()[site.dir.as_str().len()..]
                .trim_start_matches('/')
                .trim_start_matches("src/");
            let (top, path) = inside.split_once('/')?;
            let path = path.split('.').next()?;
            let path = match top {
                "app" => path.strip_suffix("/route"),
                "routes" => path.strip_suffix("/+server"),
                "pages" => Some(path).filter(|path| path.starts_with("api/")),
                _ => None,
            };
            path.filter(|path| {
                path.rsplit('/').next().is_some_and(|last| last.starts_with("health"))
            })
            .map(|path| Fact::new(format!("/{path}"), file))
        });
    routes.chain(by_file).min_by_key(|path| !path.value.contains("health"))
}
