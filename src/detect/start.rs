//! Finds commands that the project has written down in a Procfile, a Dockerfile, a Compose file
//! or a Makefile.

use super::containers::{Container, shell_command};
use super::context::PackageContext;
use super::fact::Fact;
use super::package::ProcfileProcess;
use super::pattern::Pattern;

/// The processes in the package's Procfile. The process `web` is the server.
pub fn procfile_processes(context: &PackageContext) -> Vec<ProcfileProcess> {
    static PROCESS: Pattern = Pattern::new(r"^([\w-]+):[ \t]*(\S.*)$");
    // Heroku and foreman always set PORT, but a shell does not, so the command gets a default.
    static PORT: Pattern = Pattern::new(r"\$PORT\b|\$\{PORT\}");
    let Some(path) = context.files.find(&context.dir, &["Procfile.dev", "Procfile"]) else {
        return Vec::new();
    };
    let text = context.files.text(&path).unwrap_or_default();
    let processes = PROCESS.all(&text).map(|found| {
        let mut command = found.group(2).unwrap_or("").trim_end().to_owned();
        let ranges: Vec<_> = PORT.all(&command).map(|found| found.range()).collect();
        for range in ranges.into_iter().rev() {
            command.replace_range(range, "${PORT:-5000}");
        }
        ProcfileProcess {
            name: found.first_capture().to_owned(),
            command: Fact::new(command, format!("{path}:{}", found.line())),
        }
    });
    processes.collect()
}

/// The command from the package's Dockerfile, or else from a Compose service that is built from the
/// package. Only a command that also works on the host is returned.
pub fn from_containers(context: &PackageContext, containers: &[Container]) -> Option<Fact> {
    let built_here = containers
        .iter()
        .filter(|container| container.build_context.as_ref() == Some(&context.dir));
    let compose_commands = built_here
        .filter_map(|container| Some(Fact::new(container.command.as_ref()?, &container.source)));
    from_dockerfile(context)
        .into_iter()
        .chain(compose_commands)
        .find(|command| runs_on_host(context, &command.value))
}

/// The `ENTRYPOINT` and `CMD` of the package's Dockerfile, joined into one shell command.
fn from_dockerfile(context: &PackageContext) -> Option<Fact> {
    static INSTRUCTION: Pattern =
        Pattern::new(r"(?i)^[ \t]*(FROM|CMD|ENTRYPOINT)[ \t]+((?:.*\\\r?\n)*.*)");
    static BUILDS: Pattern = Pattern::new(
        r"(?i)^RUN\b.*\b(?:run build|yarn build|pnpm build|tsc|next build|collectstatic|assets:precompile)\b",
    );
    let path = context.files.find(&context.dir, &["Dockerfile.dev", "Dockerfile"])?;
    let text = context.files.text(&path)?;
    // If the image builds the app, its command runs build output, which a new clone lacks.
    if BUILDS.is_match(&text) {
        return None;
    }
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

/// Whether `command` works outside its container: it runs a standard tool of a language, every file
/// that it names exists, and it does not use port 80, which requires root.
fn runs_on_host(context: &PackageContext, command: &str) -> bool {
    #[rustfmt::skip]
    const TOOLS: &[&str] = &[
        "bun", "bundle", "cargo", "deno", "fastapi", "flask", "go", "gunicorn", "node", "npm", "npx", "php", "pnpm", "poetry",
        "python", "python3", "rails", "ruby", "uv", "uvicorn", "yarn",
    ];
    let words: Vec<_> = command.split_whitespace().collect();
    let is_missing = |word: &&str| {
        let is_file = word.contains('/')
            || [".js", ".mjs", ".ts", ".py", ".rb"]
                .iter()
                .any(|extension| word.ends_with(extension));
        is_file && context.files.find(&context.dir, &[word]).is_none()
    };
    words.first().is_some_and(|tool| TOOLS.contains(tool))
        && !words.iter().any(is_missing)
        && !words.iter().any(|word| word.rsplit([':', '=']).next() == Some("80"))
}

/// A target in a Makefile.
pub struct MakeTarget {
    /// The command `make TARGET`.
    pub command: Fact,
    /// The shell commands that the target runs.
    pub recipe: String,
}

/// Finds the first of the targets `names` whose recipe does not use Docker or Compose.
pub fn make_target(context: &PackageContext, names: &[&str]) -> Option<MakeTarget> {
    static RULE: Pattern =
        Pattern::new(r"^([\w:\\-]+?)[ \t]*:(?:[ \t][^=\n]*)?\r?\n((?:\t.*(?:\r?\n|\z))*)");
    let path = context.files.find(&context.dir, &["GNUmakefile", "Makefile", "makefile"])?;
    let text = context.files.text(&path)?;
    names.iter().find_map(|name| {
        let rule = RULE.all(&text).find(|rule| rule.first_capture() == *name)?;
        let recipe = rule.group(2)?;
        let lowercase = recipe.to_lowercase();
        if lowercase.contains("docker") || lowercase.contains("compose") {
            return None;
        }
        Some(MakeTarget {
            command: Fact::new(format!("make {name}"), format!("{path}:{}", rule.line())),
            recipe: recipe.replace("$$", "$"),
        })
    })
}
