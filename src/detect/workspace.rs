//! Decides whether the root of a monorepo or its members are started, so that no app starts twice.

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
    let has_own_server = context.feature_matches.iter().any(|matched| matched.feature.is_server());
    if has_own_server && root.sure_start().is_some() {
        let is_named = |member: &&mut Package| script.contains(member.dir.as_str());
        others.iter_mut().filter(|_| runs_members).filter(is_named).for_each(Package::remove_start);
        return;
    }
    let is_only_runner = runs_members || root.has_members || root.language.is_none();
    if !is_only_runner || others.iter().all(|member| member.sure_start().is_none()) {
        return;
    }
    build_libraries_first(context, own_line, others);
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

fn is_selected(member: &Package, filters: &[&str]) -> bool {
    let names = [member.name.as_deref().unwrap_or(""), member.dir.as_str(), member.dir.file_name()];
    filters.iter().any(|filter| {
        let filter = filter.trim_start_matches("./").trim_end_matches("...");
        names.iter().any(|name| matches_pattern(filter, name))
    })
}

/// If turbo builds the libraries of the workspace before the root's task, does the same before the
/// start of each member that uses one.
fn build_libraries_first(context: &PackageContext, command: &str, members: &mut [Package]) {
    static TASK: Pattern = Pattern::new(r"\bturbo (?:run |watch )?([\w:-]+)");
    let Some(task) = TASK.capture(command) else { return };
    let turbo = Manifest::read(context.files, &context.dir, "turbo.json");
    let builds_first = ["tasks", "pipeline"].iter().any(|table| {
        let before = turbo.json(&[table, task, "dependsOn"]);
        before.as_array().is_some_and(|tasks| tasks.contains(&"^build".into()))
    });
    let built = members.iter().filter(|member| builds_first && member.build.is_some());
    let built: Vec<_> = built.filter_map(|member| member.name.clone()).collect();
    for member in members.iter_mut().filter(|member| member.start.is_some()) {
        let uses_one = built.iter().any(|name| member.library(name).is_some());
        let Some(name) = member.name.clone().filter(|_| uses_one) else { continue };
        let has_bun = member.package_manager.as_ref().is_some_and(|it| it.value == "bun");
        let runner = if has_bun { "bunx" } else { "npx" };
        let filter = shell_word(format!("{name}^..."));
        member.add_before_start(&format!("{runner} turbo run build --filter {filter}"));
    }
}
