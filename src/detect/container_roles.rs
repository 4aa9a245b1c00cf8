//! Decides which Compose services are part of the development setup.
//!
//! Either Compose runs the whole app, or the app runs on this machine and Compose runs what it
//! connects to. In the second case a container is of use only if it publishes a port.

use std::collections::{BTreeMap, BTreeSet};

use super::backends::Backend;
use super::code::VariableRead;
use super::compose_names::{is_for_development, is_for_tests};
use super::containers::{Container, Role};
use super::doubt::Doubt;
use super::env_values::EnvValues;
use super::files::is_test_or_tooling;
use super::package::Package;
use super::pattern::Pattern;
use crate::fs::TreePath;

/// Where a Compose project is. Projects are considered in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    NamedForDevelopment,
    Root,
    Package,
    Other,
}

fn place_of(container: &Container, packages: &[Package]) -> Place {
    let mut paths = container.options.files.iter().map(String::as_str);
    if is_for_development(container.dir.as_str()) || paths.any(is_for_development) {
        Place::NamedForDevelopment
    } else if container.dir.as_str().is_empty() {
        Place::Root
    } else if packages.iter().any(|package| package.dir == container.dir) {
        Place::Package
    } else {
        Place::Other
    }
}

/// Gives each container its role. A package that Compose runs loses its own start command.
pub fn assign_roles(
    containers: &mut [Container],
    packages: &mut [Package],
    values: &EnvValues,
    reads: &[VariableRead],
) {
    let mut projects = BTreeMap::<_, Vec<_>>::new();
    for container in containers {
        let depth = container.dir.ancestors().len();
        let key = (place_of(container, packages), depth, container.dir.clone());
        projects.entry(key).or_default().push(container);
    }
    let evidence = Evidence::collect(packages, values, reads);
    let mut has_chosen = false;
    let mut used_ports = BTreeSet::new();
    for ((place, ..), mut project) in projects {
        // Each package may have its own project. All other projects are alternatives.
        if !has_chosen || place == Place::Package {
            if runs_the_app(&project, place, packages) {
                assign_whole_project(&mut project, packages);
            } else {
                assign_dependencies(&mut project, place, packages, &evidence);
            }
        }
        for container in project.iter_mut().filter(|container| container.role.is_service()) {
            let port = container.port().and_then(|port| port.number);
            if place == Place::Package && port.is_some_and(|port| used_ports.contains(&port)) {
                container.role = Role::Unused;
            }
            used_ports.extend(port);
        }
        let is_used = project.iter().any(|container| container.role.is_service());
        has_chosen |= is_used && place != Place::Package;
        // Compose expands the whole file, so a `${NAME:?}` of any service matters, or none does.
        if !is_used {
            project.iter_mut().for_each(|container| container.required_variables.clear());
        }
    }
}

/// Whether `project` is the way to run the app in development.
fn runs_the_app(project: &[&mut Container], place: Place, packages: &[Package]) -> bool {
    let is_app = |package: &Package| package.start.is_some() || package.has_server_kind();
    if !packages.iter().any(is_app) {
        return place != Place::Other || packages.is_empty();
    }
    // Only a setup for development mounts the source code into a container.
    let is_mounted =
        |package: &Package| project.iter().any(|container| container.mounts.contains(&package.dir));
    let is_built = |package: &Package| {
        project.iter().any(|container| container.build_context.as_ref() == Some(&package.dir))
    };
    let has_unreachable_backend =
        project.iter().any(|container| container.backend.is_some() && !container.is_reachable);
    packages.iter().filter(|package| package.has_server_kind()).any(|package| {
        match package.sure_start() {
            Some(_) => is_mounted(package) && has_unreachable_backend,
            None => is_mounted(package) || (is_built(package) && place != Place::Other),
        }
    })
}

fn assign_whole_project(project: &mut [&mut Container], packages: &mut [Package]) {
    let needed: BTreeSet<_> = project.iter().flat_map(|it| it.depends_on.clone()).collect();
    let has_alternatives = has_alternative_databases(project);
    for container in project {
        let is_needed = needed.contains(&container.name);
        container.role = if container.runs_once || (is_for_tests(&container.name) && !is_needed) {
            Role::Unused
        } else if has_alternatives && is_sql(container) && !is_needed {
            Role::Suggested(Doubt::OneOfSeveralDatabases)
        } else {
            Role::App
        };
        for package in packages.iter_mut().filter(|_| container.role == Role::App) {
            if container.source_dirs().any(|dir| *dir == package.dir) {
                package.remove_start();
            } else if container.source_dirs().any(|dir| dir.contains(&package.dir)) {
                package.doubt = package.doubt.or(Some(Doubt::MayRunInCompose));
            }
        }
    }
}

fn assign_dependencies(
    project: &mut [&mut Container],
    place: Place,
    packages: &[Package],
    evidence: &Evidence,
) {
    let package_dirs: BTreeSet<&TreePath> = packages.iter().map(|package| &package.dir).collect();
    let is_own_code =
        |container: &Container| container.source_dirs().any(|dir| package_dirs.contains(dir));
    // In a file that also runs the app, a container may be needed only by that way of running it.
    let has_app = project.iter().any(|container| {
        container.backend.is_none() && (is_own_code(container) || !container.depends_on.is_empty())
    });
    let has_alternatives = has_alternative_databases(project);
    let is_alone = project.len() == 1;
    for container in project {
        if !container.is_reachable || is_own_code(container) || is_for_tests(&container.name) {
            continue;
        }
        container.role = match container.backend {
            Some(backend) if is_sql(container) && (has_alternatives || evidence.names_sqlite) => {
                if evidence.chooses(backend) {
                    Role::Dependency
                } else {
                    Role::Suggested(Doubt::OneOfSeveralDatabases)
                }
            }
            Some(backend) if has_app && !evidence.uses(backend, container) => {
                Role::Suggested(Doubt::MayBeUnused)
            }
            Some(backend)
                if place == Place::Other && !evidence.is_configured(backend, container) =>
            {
                Role::Suggested(Doubt::MayBeUnused)
            }
            Some(_) => Role::Dependency,
            // The only container of a file is usually the app itself, from a published image.
            None if !has_app && evidence.points_at(container) && !is_alone => Role::Dependency,
            None => Role::Unused,
        };
    }
}

fn is_sql(container: &Container) -> bool {
    matches!(container.backend, Some(Backend::Postgres | Backend::Mysql))
}

fn has_alternative_databases(project: &[&mut Container]) -> bool {
    let has = |backend| project.iter().any(|container| container.backend == Some(backend));
    has(Backend::Postgres) && has(Backend::Mysql)
}

/// What the project says about the servers that it connects to.
#[derive(Default)]
struct Evidence {
    /// The backends for which a package has a client library.
    with_library: BTreeSet<Backend>,
    /// The backends that a value names, as a URL's scheme or as in `DB_CONNECTION=mysql`.
    named: BTreeSet<Backend>,
    /// Whether a value, or a default in the code, names SQLite.
    names_sqlite: bool,
    /// The ports in the values.
    ports: BTreeSet<u16>,
}

impl Evidence {
    fn collect(packages: &[Package], values: &EnvValues, reads: &[VariableRead]) -> Self {
        static KIND: Pattern = Pattern::new(r"\A(?:jdbc:)?([a-z]+)\d?(?:[+:]|\z)");
        static LOCAL_PORT: Pattern = Pattern::new(r"(?:localhost|127\.0\.0\.1):(\d+)");
        let backends = packages.iter().flat_map(|package| &package.backends);
        let with_library = backends.map(|backend| backend.value).collect();
        let own_reads = reads.iter().filter(|read| !is_test_or_tooling(&read.file));
        let mut defaults = own_reads.filter_map(|read| read.default.as_ref());
        let names_sqlite = defaults.any(|default| KIND.capture(default.expose()) == Some("sqlite"));
        let mut evidence = Self { with_library, names_sqlite, ..Self::default() };
        for (name, value) in values.all().filter(|(name, _)| !is_for_tests(name)) {
            let kind = KIND.capture(value.expose()).unwrap_or("");
            evidence.names_sqlite |= kind == "sqlite";
            evidence.named.extend(Backend::from_image(kind.replace("pgsql", "postgres").as_str()));
            let in_addresses = LOCAL_PORT.all(value.expose()).map(|found| found.first_capture());
            let ports = in_addresses.chain(name.ends_with("_PORT").then(|| value.expose()));
            evidence.ports.extend(ports.filter_map(|digits| digits.parse::<u16>().ok()));
        }
        evidence
    }

    /// Whether an env file names `backend`, or has the port of its `container`.
    fn is_configured(&self, backend: Backend, container: &Container) -> bool {
        self.named.contains(&backend) || self.points_at(container)
    }

    /// Whether the app connects to `container`, which runs `backend`. The library of a cache or a
    /// queue does not show that, because those are often optional.
    fn uses(&self, backend: Backend, container: &Container) -> bool {
        let port = container.port().and_then(|port| port.number);
        let has_library = backend.is_database() && self.with_library.contains(&backend);
        (self.named.contains(&backend) || has_library)
            && (port.is_none_or(|port| port == backend.info().port) || self.points_at(container))
    }

    /// Whether the project uses the SQL database `backend`, and no other.
    fn chooses(&self, backend: Backend) -> bool {
        let other = if backend == Backend::Mysql { Backend::Postgres } else { Backend::Mysql };
        let names_any =
            self.names_sqlite || self.named.contains(&backend) || self.named.contains(&other);
        let candidates = if names_any { &self.named } else { &self.with_library };
        candidates.contains(&backend) && !candidates.contains(&other)
    }

    fn points_at(&self, container: &Container) -> bool {
        container.host_ports().filter_map(|port| port.number).any(|it| self.ports.contains(&it))
    }
}
