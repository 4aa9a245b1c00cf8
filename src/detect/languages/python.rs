//! Describes a Python package from its manifests, its virtual environment and its code.

use crate::detect::code::{Feature, FeatureMatch};
use crate::detect::context::PackageContext;
use crate::detect::fact::Fact;
use crate::detect::find_port::port_in_code;
use crate::detect::manifest::Manifest;
use crate::detect::package::Package;
use crate::detect::pattern::Pattern;
use crate::detect::port::Port;
use crate::fs::TreePath;
use crate::shell::{is_shell_name, shell_word};

static REQUIREMENT: Pattern = Pattern::new(r"^[ \t]*([A-Za-z][\w.-]*)");
static QUOTED_REQUIREMENT: Pattern =
    Pattern::new(r#"["']([A-Za-z][\w.-]*)(?:\[[^\]]*\])?\s*(?:[<>=~!;]|["']\s*[,\]])"#);

/// Fills in `package` from the Python manifests and the other files of the package.
pub fn describe(context: &PackageContext, marker_file: &TreePath, package: &mut Package) {
    let manifest = Manifest::read(context.files, &context.dir, "pyproject.toml");
    let field =
        |name| manifest.text(&["project", name]).or(manifest.text(&["tool", "poetry", name]));
    package.name = field("name").map(|name| name.value);
    package.description = field("description").map(|text| text.value);
    package.language_version =
        context.pinned_version(&[".python-version"]).or(field("requires-python"));
    package.libraries = libraries(context, &manifest);
    package.executable = find_executable(context, &manifest);

    let lock_files =
        [("uv.lock", "uv"), ("poetry.lock", "poetry"), ("pdm.lock", "pdm"), ("Pipfile", "pipenv")];
    let lock_tool = lock_files.iter().find_map(|(name, tool)| {
        Some(Fact::<String>::new(*tool, context.files.find_above(&context.dir, &[name])?))
    });
    let lock_tool =
        lock_tool.or(manifest.locate(&["tool", "poetry"]).map(|table| table.with_value("poetry")));
    let venv_python =
        context.files.find_above(&context.dir, &[".venv/bin/python", "venv/bin/python"]);
    let python = match &lock_tool {
        Some(tool) => format!("{} run python", tool.value),
        None => venv_python.map_or("python3".into(), |python| context.relative_path(&python)),
    };
    package.install = match &lock_tool {
        Some(tool) if tool.value == "uv" => None,
        Some(tool) => Some(tool.with_value(format!("{} install", tool.value))),
        None => context.if_file_exists(
            &["requirements.txt"],
            format!("{python} -m pip install -r requirements.txt"),
        ),
    };
    package.is_slow_to_start = lock_tool.as_ref().is_some_and(|tool| tool.value == "uv");
    package.package_manager = lock_tool.or(Some(Fact::new("pip", marker_file)));

    describe_commands(context, &manifest, &python, package);
}

/// Fills in the package's commands. `python` is the command that runs the right interpreter.
fn describe_commands(
    context: &PackageContext,
    manifest: &Manifest,
    python: &str,
    package: &mut Package,
) {
    // Flask apps also have a `manage.py`, with other commands.
    static DJANGO: Pattern = Pattern::new(r"(?i)(django)");
    let manage = context
        .files
        .search(&context.dir, &["manage.py"], &DJANGO)
        .and_then(|_| context.files.find(&context.dir, &["manage.py"]));
    let django = |arguments: &str| {
        Some(Fact::new(format!("{python} manage.py {arguments}"), manage.as_ref()?))
    };
    package.libraries.extend(manage.iter().map(|file| Fact::new("django", file)));
    let module = |name: &str, arguments: &str| {
        let command = format!("{python} -m {name}{arguments}");
        let configured = manifest.locate(&["tool", name]).map(|table| table.with_value(&command));
        package.library(name).map(|library| library.with_value(&command)).or(configured)
    };
    let test = module("pytest", "").or_else(|| {
        context.if_file_exists(&["pytest.ini", "conftest.py"], format!("{python} -m pytest"))
    });
    let lint = module("ruff", " check .").or_else(|| module("flake8", ""));
    package.test = test.or_else(|| django("test"));
    package.lint = lint;
    package.build = manifest
        .locate(&["build-system"])
        .map(|table| table.with_value(format!("{python} -m build")));
    package.migrate = django("migrate").or_else(|| {
        context.if_file_exists(&["alembic.ini"], format!("{python} -m alembic upgrade head"))
    });
    package.seed = context.if_file_exists(&["seed.py"], format!("{python} seed.py"));
    // This file tells `flask run` where the app is.
    let flask = context
        .if_file_exists(&[".flaskenv"], format!("{python} -m flask run --port ${{PORT:-5000}}"));
    package.start =
        django("runserver ${PORT:-8000}").or(flask).or_else(|| app_command(context, python));
    package.has_development_command = package.start.is_some();
    package.start = package.start.take().or_else(|| script_command(context, python));
}

/// Finds a declared script, a `__main__.py`, or a top-level file that runs as a program.
fn find_executable(context: &PackageContext, manifest: &Manifest) -> Option<Fact<()>> {
    let main_module = context
        .files
        .below(&context.dir)
        .find(|file| file.file_name() == "__main__.py")
        .map(|file| Fact::new((), file));
    let script = context.feature_matches.iter().find(|matched| {
        matched.feature == Feature::EntryPoint
            && matched.file.parent() == context.dir
            && matched.file.file_name() != "setup.py"
    });
    manifest
        .locate(&["project", "scripts"])
        .or(manifest.locate(&["tool", "poetry", "scripts"]))
        .or(main_module)
        .or(script.map(|matched| matched.fact(())))
}

/// The lower-case names of the libraries in all manifests of the package.
fn libraries(context: &PackageContext, manifest: &Manifest) -> Vec<Fact> {
    let mut libraries = manifest.names(&["tool", "poetry", "dependencies"]);
    for (name, pattern) in [
        ("requirements.txt", &REQUIREMENT),
        ("requirements-dev.txt", &REQUIREMENT),
        ("Pipfile", &REQUIREMENT),
        ("pyproject.toml", &QUOTED_REQUIREMENT),
        ("setup.py", &QUOTED_REQUIREMENT),
    ] {
        libraries.extend(
            context
                .files
                .find(&context.dir, &[name])
                .iter()
                .flat_map(|file| context.captures_in(file, pattern)),
        );
    }
    libraries.iter().map(|library| library.with_value(library.value.to_lowercase())).collect()
}

/// The command that starts the package's web app.
fn app_command(context: &PackageContext, python: &str) -> Option<Fact> {
    let file_has_feature = |file: &TreePath, predicate: fn(&Feature) -> bool| {
        context
            .feature_matches
            .iter()
            .any(|matched| matched.file == *file && predicate(&matched.feature))
    };
    let command = |matched: &&FeatureMatch| {
        let Feature::PythonApp { framework, name } = &matched.feature else { return None };
        let path = context.relative_path(&matched.file);
        let (app_dir_option, module) =
            path.strip_prefix("src/").map_or(("", &*path), |rest| (" --app-dir src", rest));
        let module = module.trim_end_matches(".py").trim_end_matches("/__init__").replace('/', ".");
        Some(matched.fact(match framework.as_str() {
            // The file sets its own port, so it is run directly.
            "Flask"
                if file_has_feature(&matched.file, |feature| {
                    matches!(feature, Feature::Listens(Some(_)))
                }) =>
            {
                format!("{python} {}", shell_word(path))
            }
            "Flask" => format!(
                "{python} -m flask --app {} run --port ${{PORT:-5000}}",
                shell_word(format!("{path}:{name}"))
            ),
            _ => format!(
                "{python} -m uvicorn {}{app_dir_option} --port {}",
                shell_word(format!("{module}:{name}")),
                uvicorn_port(context).to_expression()
            ),
        }))
    };
    context.feature_matches.iter().find_map(command)
}

/// The port that the code would give to uvicorn itself. Other packages expect the app there.
fn uvicorn_port(context: &PackageContext) -> Port {
    let (variable, number) = port_in_code(context)
        .map(|port| (port.value.variable, port.value.number))
        .unwrap_or_default();
    let variable = variable.or_else(|| Some("PORT".into()));
    Port { variable, ..Port::fixed(number.unwrap_or(8000)) }
}

/// The command that runs a script that listens for connections.
fn script_command(context: &PackageContext, python: &str) -> Option<Fact> {
    let matched = context.feature_matches.iter().find(|matched| {
        matches!(matched.feature, Feature::Listens(_))
            && matched.file.file_name().ends_with(".py")
            && context.is_near_top(&matched.file)
    })?;
    Some(matched.fact(format!("{python} {}", shell_word(context.relative_path(&matched.file)))))
}

/// Adapts a command to run in the package's Python virtual environment. Commands in a Procfile or a
/// Dockerfile assume that the programs of the libraries are on PATH.
pub fn in_virtual_environment(
    context: &PackageContext,
    manager: Option<&Fact>,
    command: &Fact,
) -> Fact {
    let (program, rest) =
        command.value.split_at(command.value.find(' ').unwrap_or(command.value.len()));
    let is_package_manager = |name: &str| ["uv", "poetry", "pdm", "pipenv"].contains(&name);
    if is_package_manager(program) || !is_shell_name(&program.replace(['-', '.'], "_")) {
        return command.clone();
    }
    match manager.map(|manager| manager.value.as_str()) {
        Some(tool) if is_package_manager(tool) => {
            command.with_value(format!("{tool} run {}", command.value))
        }
        Some("pip") => {
            let candidates =
                [".venv", "venv"].map(|directory| format!("{directory}/bin/{program}"));
            match context.files.find_above(&context.dir, &candidates.each_ref().map(String::as_str))
            {
                Some(file) => command.with_value(shell_word(context.relative_path(&file)) + rest),
                None => command.clone(),
            }
        }
        _ => command.clone(),
    }
}
