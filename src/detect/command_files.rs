//! Reads the commands that a package has written down in a Procfile, a Dockerfile or a Makefile.

use std::collections::BTreeMap;

use super::containers::shell_command;
use super::context::PackageContext;
use super::doubt::Doubt;
use super::fact::Fact;
use super::languages::in_virtual_environment;
use super::package::{Package, ProcfileProcess};
use super::pattern::Pattern;
use crate::fs::TreePath;

/// Procfile processes that are run manually or during a deployment, and exit by themselves.
const ONE_OFF_PROCESSES: &[&str] =
    &["console", "migrate", "postdeploy", "predeploy", "rake", "seed", "setup", "shell", "test"];

/// The processes of a package's `Procfile.dev`, or else of its `Procfile`.
#[derive(Default)]
pub struct Procfile {
    pub is_for_development: bool,
    /// The server.
    pub web: Option<Fact>,
    /// The command that migrates the database.
    pub release: Option<Fact>,
    /// The other processes that keep running.
    pub workers: Vec<ProcfileProcess>,
}

impl Procfile {
    pub fn read(context: &PackageContext, package: &Package) -> Self {
        static PROCESS: Pattern = Pattern::new(r"^([\w-]+):[ \t]*(\S.*)$");
        static PORT: Pattern = Pattern::new(r"\$PORT\b|\$\{PORT\}");
        let Some(path) = context.files.find(&context.dir, &["Procfile.dev", "Procfile"]) else {
            return Self::default();
        };
        let is_for_development = path.file_name() == "Procfile.dev";
        // foreman always sets PORT, but a shell does not. It uses 5000, and Rails asks it for 3000.
        let port = if is_for_development { "${PORT:-3000}" } else { "${PORT:-5000}" };
        let text = context.files.text(&path).unwrap_or_default();
        let processes = PROCESS.all(&text).map(|found| {
            let mut command = found.group(2).unwrap_or("").trim_end().to_owned();
            let ranges: Vec<_> = PORT.all(&command).map(|found| found.range()).collect();
            for range in ranges.into_iter().rev() {
                command.replace_range(range, port);
            }
            let command = Fact::new(command, format!("{path}:{}", found.line()));
            ProcfileProcess {
                name: found.first_capture().to_owned(),
                doubt: (!is_for_development).then_some(Doubt::ProductionCommand),
                command: in_virtual_environment(
                    context,
                    package.package_manager.as_ref(),
                    &command,
                ),
            }
        });
        let mut workers: Vec<_> = processes.collect();
        let mut take = |names: &[&str]| {
            let position = |name: &&str| workers.iter().position(|process| process.name == *name);
            let index = names.iter().find_map(position)?;
            Some(workers.remove(index).command)
        };
        let web = take(&["web", "app", "server", "rails", "backend", "api"]);
        let release = take(&["release", "migrate"]);
        workers.retain(|process| !ONE_OFF_PROCESSES.contains(&process.name.as_str()));
        // A file for development has every process, whatever it calls the server.
        let web = web.or_else(|| {
            let index = workers.iter().position(|process| !process.command.value.contains("cd "));
            Some(workers.remove(index.filter(|_| is_for_development)?).command)
        });
        Self { is_for_development, web, release, workers }
    }
}

/// The `ENTRYPOINT` and `CMD` of the package's Dockerfile, joined into one shell command.
pub fn dockerfile_command(context: &PackageContext) -> Option<Fact> {
    static INSTRUCTION: Pattern =
        Pattern::new(r"(?i)^[ \t]*(FROM|CMD|ENTRYPOINT)[ \t]+((?:.*\\\r?\n)*.*)");
    let (path, text) = read_dockerfile(context)?;
    let mut entrypoint = None;
    let mut cmd = None;
    let mut line = 0;
    for found in INSTRUCTION.all(&text) {
        let arguments = found.group(2)?.replace("\\\r\n", " ").replace("\\\n", " ");
        let command = serde_json::from_str(&arguments).ok().and_then(|words| shell_command(&words));
        let command =
            command.unwrap_or_else(|| arguments.split_whitespace().collect::<Vec<_>>().join(" "));
        match found.first_capture().to_uppercase().as_str() {
            // Only the last build stage counts.
            "FROM" => {
                entrypoint = None;
                cmd = None;
                continue;
            }
            "CMD" => cmd = Some(command),
            _ => entrypoint = Some(command),
        }
        line = found.line();
    }
    let command = entrypoint.into_iter().chain(cmd).collect::<Vec<_>>().join(" ");
    if command.is_empty() {
        return None;
    }
    Some(Fact::new(command, format!("{path}:{line}")))
}

/// Whether the package's Dockerfile builds the app. Its command then runs the output of that build.
pub fn dockerfile_builds(context: &PackageContext) -> bool {
    static BUILDS: Pattern = Pattern::new(
        r"(?i)^RUN\b.*\b(run build|yarn build|pnpm build|tsc|next build|collectstatic|assets:precompile)\b",
    );
    read_dockerfile(context).is_some_and(|(_, text)| BUILDS.is_match(&text))
}

fn read_dockerfile(context: &PackageContext) -> Option<(TreePath, String)> {
    let path = context.files.find(&context.dir, &["Dockerfile.dev", "Dockerfile"])?;
    let text = context.files.text(&path)?;
    Some((path, text))
}

/// A target in a Makefile.
pub struct MakeTarget {
    /// The command `make TARGET`.
    pub command: Fact,
    /// The shell commands of the target, and of the targets that those run with make.
    pub recipe: String,
}

/// The targets among `names` whose recipe does not use Docker or Compose, in the order of `names`.
pub fn make_targets(context: &PackageContext, names: &[&str]) -> Vec<MakeTarget> {
    static RULE: Pattern =
        Pattern::new(r"^([\w:\\-]+?)[ \t]*:(?:[ \t][^=\n]*)?\r?\n((?:\t.*(?:\r?\n|\z))*)");
    static CALL: Pattern = Pattern::new(r"(?:\bmake|\$\(MAKE\)) (.*)");
    let path = context.files.find(&context.dir, &["GNUmakefile", "Makefile", "makefile"]);
    let Some(path) = path else { return Vec::new() };
    let text = context.files.text(&path).unwrap_or_default();
    let rules: BTreeMap<_, _> = RULE.all(&text).map(|rule| (rule.first_capture(), rule)).collect();
    let target = |name: &&str| {
        let rule = rules.get(name)?;
        let mut recipe = rule.group(2)?.to_owned();
        let called = CALL.all(rule.group(2)?).flat_map(|call| call.first_capture().split(' '));
        recipe.extend(called.filter_map(|name| rules.get(name)?.group(2)).take(8));
        let lowercase = recipe.to_lowercase();
        if lowercase.contains("docker") || lowercase.contains("compose") {
            return None;
        }
        Some(MakeTarget {
            command: Fact::new(format!("make {name}"), format!("{path}:{}", rule.line())),
            recipe: recipe.replace("$$", "$"),
        })
    };
    names.iter().filter_map(target).collect()
}
