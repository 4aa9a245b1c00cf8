//! Decides whether the root of a monorepo or its members are started, so that no app starts twice.

use serde_json::Value as Json;

use super::context::PackageContext;
use super::doubt::Doubt;
use super::manifest::Manifest;
use super::package::Package;
use super::pattern::Pattern;
use crate::config::matches_pattern;
use crate::shell::shell_word;

static RUNS_MEMBERS: Pattern = Pattern::new(
    r"\b(?:turbo|lerna|nx) |workspace| -(?:w|r|F|C|-filter|-prefix|-cwd|-dir|-recursive|-parallel)\b|\bcd ",
);

/// Adjusts the start commands of the root package and of the packages below it. Members are
/// preferred, because each can then be restarted alone, and can get a port of its own.
pub fn choose_root_or_members(
    context: &PackageContext,
    root: &mut Package,
    others: &mut [Package],
) {
    let script = root.start.as_ref().map_or("", |start| root.script_of(&start.value)).to_owned();
    let own_line = script.lines().next().unwrap_or("");
    let runs_members = RUNS_MEMBERS.is_match(&script);
    if context.has_server() && root.sure_start().is_some() {
        let workers = root.workers.iter().map(|worker| worker.command.value.as_str());
        let commands = Vec::from_iter(workers.chain([script.as_str()])).join("\n");
        let named = [filters_in(&commands), directories_in(&commands)].concat();
        others.iter_mut().filter(|it| is_selected(it, &named)).for_each(Package::remove_start);
        return;
    }
    let is_only_runner = runs_members || root.has_members || root.language.is_none();
    if !is_only_runner || others.iter().all(|member| member.sure_start().is_none()) {
        return;
    }
    let task = TurboTask::run_by(context, own_line);
    build_libraries_first(task.as_ref(), others);
    for member in others.iter_mut().filter(|member| member.doubt == Some(Doubt::NotAServer)) {
        if task.as_ref().is_some_and(|task| task.keeps_running_in(member)) {
            member.doubt = None;
        }
    }
    let filters = filters_in(own_line);
    let mut members: Vec<_> =
        others.iter_mut().filter(|it| it.start.is_some() && is_javascript(it)).collect();
    if members.iter().any(|member| is_selected(member, &filters)) {
        for member in members.iter_mut().filter(|member| !is_selected(member, &filters)) {
            member.doubt = member.doubt.or(Some(Doubt::NotInRootScript));
        }
    }
    // A member would not work without the steps that come first, as in `make-types && turbo dev`.
    let has_earlier_step =
        RUNS_MEMBERS.first(own_line).is_some_and(|it| it.before().contains("&&"));
    if !has_earlier_step || root.doubt.is_some() {
        root.remove_start();
        root.kind = None;
        return;
    }
    members.retain(|member| member.doubt.is_none());
    root.port = match &members[..] {
        [only] => only.port.clone().filter(|port| port.value.variable.is_some()),
        _ => None,
    };
    root.is_slow_to_start = true;
    others.iter_mut().filter(|member| is_javascript(member)).for_each(Package::remove_start);
}

fn is_javascript(package: &Package) -> bool {
    package.language.as_ref().is_some_and(|language| language.value.ends_with("script"))
}

/// The packages that a command selects with `--filter`, `--workspace` or `--scope`.
fn filters_in(command: &str) -> Vec<&str> {
    static FILTER: Pattern = Pattern::new(
        r#"(?: --(?:filter|workspace|scope)[= ]| -[Fw] |\byarn workspace )["']?([^\s"']+)"#,
    );
    let filters: Vec<_> = FILTER.all(command).map(|found| found.first_capture()).collect();
    // An exclusion selects the other packages. That is not worked out, so all count as selected.
    if filters.iter().any(|filter| filter.starts_with('!')) { Vec::new() } else { filters }
}

/// The directories in which `commands` run something.
fn directories_in(commands: &str) -> Vec<&str> {
    static DIRECTORY: Pattern =
        Pattern::new(r#"(?:\bcd| --prefix| --cwd| --dir| -C)[= ]["']?([\w./-]*\w)"#);
    DIRECTORY.all(commands).map(|found| found.first_capture()).collect()
}

fn is_selected(member: &Package, filters: &[&str]) -> bool {
    let names = [member.name.as_deref().unwrap_or(""), member.dir.as_str(), member.dir.file_name()];
    filters.iter().any(|filter| {
        let filter = filter.trim_start_matches("./").trim_end_matches("...");
        names.iter().any(|name| matches_pattern(filter, name))
    })
}

/// The task that the root's script has turbo run in each member.
struct TurboTask {
    name: String,
    /// Its entry in `turbo.json`.
    settings: Json,
}

impl TurboTask {
    fn run_by(context: &PackageContext, command: &str) -> Option<Self> {
        static TASK: Pattern = Pattern::new(r"\bturbo (?:run |watch )?([\w:-]+)");
        let name = TASK.capture(command)?;
        let turbo = Manifest::read(context.files, &context.dir, "turbo.json");
        let mut entries = ["tasks", "pipeline"].into_iter().map(|table| turbo.json(&[table, name]));
        Some(Self {
            name: name.into(),
            settings: entries.find(Json::is_object).unwrap_or_default(),
        })
    }

    fn keeps_running_in(&self, member: &Package) -> bool {
        let script = member.start.as_ref().and_then(|start| start.value.rsplit(' ').next());
        self.settings["persistent"] == true && script == Some(&self.name)
    }

    fn builds_libraries_first(&self) -> bool {
        self.settings["dependsOn"].as_array().is_some_and(|tasks| tasks.contains(&"^build".into()))
    }
}

/// If the root's script would build a library of the workspace, builds it before the start of each
/// member that uses it.
fn build_libraries_first(task: Option<&TurboTask>, members: &mut [Package]) {
    let builds_all = task.is_some_and(TurboTask::builds_libraries_first);
    let built = members.iter().filter(|member| builds_all || member.is_built_in_development);
    let built: Vec<_> = built
        .filter_map(|it| Some((it.name.clone()?, it.dir.clone(), it.build.clone()?.value)))
        .collect();
    for member in members.iter_mut().filter(|member| member.start.is_some()) {
        let used: Vec<_> =
            built.iter().filter(|(name, ..)| member.library(name).is_some()).collect();
        match (task, member.name.clone()) {
            _ if used.is_empty() => {}
            // turbo also builds the libraries of those libraries, and only if they have changed.
            (Some(_), Some(name)) => {
                let has_bun = member.package_manager.as_ref().is_some_and(|it| it.value == "bun");
                let runner = if has_bun { "bunx" } else { "npx" };
                let filter = shell_word(format!("{name}^..."));
                member.add_before_start(&format!("{runner} turbo run build --filter {filter}"));
            }
            _ => {
                for (_, dir, build) in used {
                    let dir = shell_word(dir.relative_to(&member.dir));
                    member.add_before_start(&format!("(cd {dir} && {build})"));
                }
            }
        }
    }
}
