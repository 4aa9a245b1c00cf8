//! Chooses the command that starts a package in development, and the processes that run beside it.

use super::command_files::{
    MakeTarget, Procfile, dockerfile_builds, dockerfile_command, make_targets,
};
use super::containers::Container;
use super::context::PackageContext;
use super::doubt::Doubt;
use super::fact::Fact;
use super::languages::{Ecosystem, in_virtual_environment, install_javascript_libraries};
use super::package::Package;
use super::pattern::Pattern;
use super::scripts::{needs_build, runs_several_programs};
use crate::project::DirectoryKind::Documentation;

/// Sets the start command and the workers of `package`. On entry, `package.start` is what the
/// conventions of its language give.
pub fn choose_start(
    context: &PackageContext,
    ecosystem: Option<Ecosystem>,
    procfile: Procfile,
    containers: &[Container],
    package: &mut Package,
) {
    if let (true, Some(web)) = (procfile.is_for_development, &procfile.web) {
        use_command(package, web.clone());
        package.workers = procfile.workers;
        if ecosystem != Some(Ecosystem::JavaScript) {
            install_javascript_libraries(context, package);
        }
        return;
    }
    if !package.has_server_kind() && procfile.web.is_none() {
        return keep_start_of_unknown_kind(context, package);
    }
    if !package.has_development_command {
        choose_other_command(context, ecosystem, procfile.web, containers, package);
    }
    if Documentation.contains(&context.dir) {
        package.doubt = package.doubt.or(Some(Doubt::Documentation));
    }
    // A command that runs several programs is likely to run the workers too.
    if package.sure_start().is_some_and(|it| !runs_several_programs(package.script_of(&it.value))) {
        let mut workers = procfile.workers;
        workers.retain(|it| runs_on_host(context, ecosystem, package, &it.command.value));
        package.workers.extend(workers);
    }
}

fn use_command(package: &mut Package, command: Fact) {
    package.start = Some(command);
    package.doubt = None;
    package.start_dir = None;
}

/// The `run` command of a tool or a library exits by itself, so it is not a service. But the script
/// of a JavaScript package may run a bot, a worker or the members of a monorepo.
fn keep_start_of_unknown_kind(context: &PackageContext, package: &mut Package) {
    let is_script =
        package.start.as_ref().is_some_and(|it| package.scripts.contains_key(&it.value));
    let has_npm_start = package.scripts.keys().any(|command| command.ends_with(" start"));
    let is_root = context.dir.as_str().is_empty();
    if !is_script || package.executable.is_some() || Documentation.contains(&context.dir) {
        package.start = None;
    } else if !is_root || !(has_npm_start || package.has_members) {
        package.doubt = package.doubt.or(Some(Doubt::NotAServer));
    }
}

/// For a package with no command for development, prefers a command that the project has written
/// down to the one that was guessed from its code.
fn choose_other_command(
    context: &PackageContext,
    ecosystem: Option<Ecosystem>,
    web: Option<Fact>,
    containers: &[Container],
    package: &mut Package,
) {
    let targets =
        make_targets(context, &["dev", "run", "serve", "start", "server", "runserver", "watch"]);
    let runs_the_code = |target: &MakeTarget| {
        let recipe = target.recipe.to_lowercase();
        let mut words = recipe.split(|c: char| !c.is_ascii_alphanumeric());
        !recipe.contains("install") && words.any(|word| Ecosystem::is_tool(ecosystem, word))
    };
    if let Some(MakeTarget { command, recipe }) = targets.into_iter().find(runs_the_code) {
        package.scripts.insert(command.value.clone(), recipe);
        return use_command(package, command);
    }

    let in_image = dockerfile_command(context);
    let built_here = containers.iter().filter(|it| it.build_context.as_ref() == Some(&context.dir));
    let in_compose = built_here.filter_map(|it| Some(Fact::new(it.command.as_ref()?, &it.source)));
    let in_containers = in_image.clone().filter(|_| !dockerfile_builds(context)).into_iter();
    let in_containers = in_containers
        .chain(in_compose)
        .map(|command| in_virtual_environment(context, package.package_manager.as_ref(), &command));
    let mut written = web.clone().into_iter().chain(in_containers);
    if let Some(command) = written.find(|it| runs_on_host(context, ecosystem, package, &it.value)) {
        return use_command(package, command);
    }

    let subcommand = web.iter().chain(&in_image).find_map(|command| subcommand_in(&command.value));
    match (&mut package.start, ecosystem, subcommand) {
        (Some(start), Some(Ecosystem::Go), Some(word)) => start.value += &format!(" {word}"),
        (Some(start), Some(Ecosystem::Rust), Some(word)) => start.value += &format!(" -- {word}"),
        (Some(_), ..) => {}
        (None, ..) => {
            package.doubt = web.is_some().then_some(Doubt::ProductionCommand);
            package.start = web;
        }
    }
}

/// The subcommand in a command that runs a compiled program, such as `./target/release/shop serve`.
fn subcommand_in(command: &str) -> Option<&str> {
    static SUBCOMMAND: Pattern =
        Pattern::new(r"\A(?:\S*/)?[\w-]+ (serve|server|run|start|web|api)(?: -|\z)");
    SUBCOMMAND.capture(command)
}

/// Whether a command for production also works in a new clone: it runs a standard tool of the
/// language on files that exist, and does not use port 80, which requires root.
fn runs_on_host(
    context: &PackageContext,
    ecosystem: Option<Ecosystem>,
    package: &Package,
    command: &str,
) -> bool {
    // The image or the platform would set a variable that has no default.
    static NEEDS_VARIABLE: Pattern = Pattern::new(r"\$\w|\$\{\w+\}");
    let words: Vec<_> = command.split_whitespace().skip_while(|word| word.contains('=')).collect();
    let exists = |word: &str| context.files.find(&context.dir, &[word]).is_some();
    let is_file = |word: &str| {
        word.contains('/')
            || [".js", ".mjs", ".ts", ".py", ".rb"].iter().any(|it| word.ends_with(it))
    };
    let is_tool = |word: &&str| {
        let name = word.rsplit('/').next().unwrap_or(word);
        Ecosystem::is_tool(ecosystem, name) || (word.contains('/') && ecosystem.is_none())
    };
    words.first().is_some_and(is_tool)
        && words.iter().all(|word| !is_file(word) || exists(word))
        && !words.iter().any(|word| word.rsplit([':', '=']).next() == Some("80"))
        && !command.contains("production")
        && !command.contains([';', '&'])
        && !NEEDS_VARIABLE.is_match(command)
        && !needs_build(context, package.script_of(&words.join(" ")))
}
