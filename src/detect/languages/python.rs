//! Python.

use crate::detect::code::{Sighting, Sign};
use crate::detect::manifest::Manifest;
use crate::detect::package::Site;
use crate::detect::pattern::Pattern;
use crate::detect::{Fact, Package};
use crate::fs::TreePath;
use crate::shell::{is_shell_name, shell_word};

static REQUIREMENT: Pattern = Pattern::new(r"^[ \t]*([A-Za-z][\w.-]*)");
static QUOTED_REQUIREMENT: Pattern =
    Pattern::new(r#"["']([A-Za-z][\w.-]*)(?:\[[^\]]*\])?\s*(?:[<>=~!;]|["']\s*[,\]])"#);

pub fn describe(site: &Site, mark: &TreePath, package: &mut Package) {
    let manifest = Manifest::read(site.tree, &site.dir, "pyproject.toml");
    let field =
        |name| manifest.text(&["project", name]).or(manifest.text(&["tool", "poetry", name]));
    package.name = field("name").map(|name| name.value);
    package.description = field("description").map(|text| text.value);
    package.version = site.pinned_version(&[".python-version"]).or(field("requires-python"));
    package.libraries = libraries(site, &manifest);
    let has_main = site
        .tree
        .below(&site.dir)
        .find(|file| file.name() == "__main__.py")
        .map(|file| Fact::new((), file));
    let script = site.sightings.iter().find(|seen| {
        seen.sign == Sign::Main && seen.file.folder() == site.dir && seen.file.name() != "setup.py"
    });
    package.program = manifest
        .has(&["project", "scripts"])
        .or(manifest.has(&["tool", "poetry", "scripts"]))
        .or(has_main)
        .or(script.map(|seen| seen.fact(())));

    let locks =
        [("uv.lock", "uv"), ("poetry.lock", "poetry"), ("pdm.lock", "pdm"), ("Pipfile", "pipenv")];
    let locked = locks.iter().find_map(|(name, tool)| {
        Some(Fact::<String>::new(*tool, site.tree.find_above(&site.dir, &[name])?))
    });
    let locked = locked.or(manifest.has(&["tool", "poetry"]).map(|table| table.with("poetry")));
    let environment = site.tree.find_above(&site.dir, &[".venv/bin/python", "venv/bin/python"]);
    let python = match &locked {
        Some(tool) => format!("{} run python", tool.value),
        None => environment.map_or("python3".into(), |python| site.way_to(&python)),
    };
    package.install = match &locked {
        Some(tool) if tool.value == "uv" => None,
        Some(tool) => Some(tool.with(format!("{} install", tool.value))),
        None => site
            .given(&["requirements.txt"], format!("{python} -m pip install -r requirements.txt")),
    };
    package.is_slow = locked.as_ref().is_some_and(|tool| tool.value == "uv");
    package.manager = locked.or(Some(Fact::new("pip", mark)));

    let django = |words: &str| site.given(&["manage.py"], format!("{python} manage.py {words}"));
    package.libraries.extend(site.given(&["manage.py"], "django"));
    let module = |name: &str, words: &str| {
        let command = format!("{python} -m {name}{words}");
        let configured = manifest.has(&["tool", name]).map(|table| table.with(&command));
        package.library(name).map(|library| library.with(&command)).or(configured)
    };
    let test = module("pytest", "")
        .or_else(|| site.given(&["pytest.ini", "conftest.py"], format!("{python} -m pytest")));
    (package.test, package.lint) = (
        test.or_else(|| django("test")),
        module("ruff", " check .").or_else(|| module("flake8", "")),
    );
    package.build =
        manifest.has(&["build-system"]).map(|table| table.with(format!("{python} -m build")));
    package.migrate = django("migrate")
        .or_else(|| site.given(&["alembic.ini"], format!("{python} -m alembic upgrade head")));
    package.seed = site.given(&["seed.py"], format!("{python} seed.py"));
    package.start = django("runserver ${PORT:-8000}").or_else(|| entry_point(site, &python));
}

fn libraries(site: &Site, manifest: &Manifest) -> Vec<Fact> {
    let mut libraries = manifest.names(&["tool", "poetry", "dependencies"]);
    for (name, pattern) in [
        ("requirements.txt", &REQUIREMENT),
        ("requirements-dev.txt", &REQUIREMENT),
        ("Pipfile", &REQUIREMENT),
        ("pyproject.toml", &QUOTED_REQUIREMENT),
        ("setup.py", &QUOTED_REQUIREMENT),
    ] {
        libraries.extend(
            site.tree.find(&site.dir, &[name]).iter().flat_map(|file| site.listed(file, pattern)),
        );
    }
    libraries.iter().map(|library| library.with(library.value.to_lowercase())).collect()
}

fn entry_point(site: &Site, python: &str) -> Option<Fact> {
    let has = |file: &TreePath, fits: fn(&Sign) -> bool| {
        site.sightings.iter().any(|seen| seen.file == *file && fits(&seen.sign))
    };
    let app = |seen: &&Sighting| {
        let Sign::App { framework, name } = &seen.sign else { return None };
        let path = site.way_to(&seen.file);
        let (folder, module) =
            path.strip_prefix("src/").map_or(("", &*path), |rest| (" --app-dir src", rest));
        let module = module.trim_end_matches(".py").trim_end_matches("/__init__").replace('/', ".");
        Some(seen.fact(match framework.as_str() {
            // Such a file says itself where it listens.
            "Flask" if has(&seen.file, |sign| matches!(sign, Sign::Listens(Some(_)))) => {
                format!("{python} {}", shell_word(path))
            }
            "Flask" => format!(
                "{python} -m flask --app {} run --port ${{PORT:-5000}}",
                shell_word(format!("{path}:{name}"))
            ),
            _ => format!(
                "{python} -m uvicorn {}{folder} --port ${{PORT:-8000}}",
                shell_word(format!("{module}:{name}"))
            ),
        }))
    };
    site.sightings.iter().find_map(app).or_else(|| {
        let seen = site.sightings.iter().find(|seen| {
            matches!(seen.sign, Sign::Listens(_)) && seen.file.name().ends_with(".py")
        })?;
        Some(seen.fact(format!("{python} {}", shell_word(site.way_to(&seen.file)))))
    })
}

/// A command that was written for an image or a host where the libraries are on PATH, as it runs here.
pub fn in_environment(site: &Site, manager: Option<&Fact>, command: &Fact) -> Fact {
    let (program, rest) =
        command.value.split_at(command.value.find(' ').unwrap_or(command.value.len()));
    let is_tool = |name: &str| ["uv", "poetry", "pdm", "pipenv"].contains(&name);
    let places = [".venv", "venv"].map(|folder| format!("{folder}/bin/{program}"));
    match manager.map(|manager| manager.value.as_str()) {
        _ if is_tool(program) || !is_shell_name(&program.replace(['-', '.'], "_")) => {
            command.clone()
        }
        Some(tool) if is_tool(tool) => command.with(format!("{tool} run {}", command.value)),
        Some("pip") => {
            let found = site.tree.find_above(&site.dir, &places.each_ref().map(String::as_str));
            found
                .map_or(command.clone(), |file| command.with(shell_word(site.way_to(&file)) + rest))
        }
        _ => command.clone(),
    }
}
