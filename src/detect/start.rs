//! Start commands that a project has written down: in a Procfile, a Dockerfile, Compose or a Makefile.

use super::compose::script;
use super::package::Site;
use super::pattern::Pattern;
use super::{Container, Fact};

/// Each process, by its name. `web` is the server.
pub fn processes(site: &Site) -> Vec<(String, Fact)> {
    static PROCESS: Pattern = Pattern::new(r"^([\w-]+):[ \t]*(\S.*)$");
    // Heroku and foreman always set PORT, and a shell does not.
    static PORT: Pattern = Pattern::new(r"\$PORT\b|\$\{PORT\}");
    let Some(path) = site.tree.find(&site.dir, &["Procfile.dev", "Procfile"]) else {
        return Vec::new();
    };
    let text = site.tree.text(&path).unwrap_or_default();
    let processes = PROCESS.all(&text).map(|found| {
        let mut command = found.group(2).unwrap_or("").trim_end().to_owned();
        let places: Vec<_> = PORT.all(&command).map(|found| found.range()).collect();
        places.into_iter().rev().for_each(|place| command.replace_range(place, "${PORT:-5000}"));
        (found.taken().to_owned(), Fact::new(command, format!("{path}:{}", found.line())))
    });
    processes.collect()
}

/// The command of its image, and then of its Compose services, where that also works on the host.
pub fn from_containers(site: &Site, containers: &[Container]) -> Option<Fact> {
    let own = containers.iter().filter(|container| container.context.as_ref() == Some(&site.dir));
    let composed =
        own.filter_map(|container| Some(Fact::new(container.command.as_ref()?, &container.source)));
    from_dockerfile(site)
        .into_iter()
        .chain(composed)
        .find(|command| runs_on_host(site, &command.value))
}

fn from_dockerfile(site: &Site) -> Option<Fact> {
    static INSTRUCTION: Pattern =
        Pattern::new(r"(?i)^[ \t]*(FROM|CMD|ENTRYPOINT)[ \t]+((?:.*\\\r?\n)*.*)");
    static BUILDS: Pattern = Pattern::new(
        r"(?i)^RUN\b.*\b(?:run build|yarn build|pnpm build|tsc|next build|collectstatic|assets:precompile)\b",
    );
    let path = site.tree.find(&site.dir, &["Dockerfile.dev", "Dockerfile"])?;
    // Its command then runs what was built, and a clone does not have that.
    let text = site.tree.text(&path).filter(|text| !BUILDS.is_in(text))?;
    let (mut parts, mut line) = ([None, None], 0);
    for found in INSTRUCTION.all(&text) {
        let written = found.group(2)?.replace("\\\r\n", " ").replace("\\\n", " ");
        let command = serde_json::from_str(&written).ok().and_then(|words| script(&words));
        let command =
            command.unwrap_or_else(|| written.split_whitespace().collect::<Vec<_>>().join(" "));
        match found.taken().to_uppercase().as_str() {
            "FROM" => parts = [None, None],
            name => (parts[usize::from(name == "CMD")], line) = (Some(command), found.line()),
        }
    }
    let command = parts.into_iter().flatten().collect::<Vec<_>>().join(" ");
    (!command.is_empty()).then(|| Fact::new(command, format!("{path}:{line}")))
}

/// Whether it is a language's own tool, every file that it names is here, and its port needs no root.
fn runs_on_host(site: &Site, command: &str) -> bool {
    #[rustfmt::skip]
    const TOOLS: &[&str] = &[
        "bun", "bundle", "cargo", "deno", "fastapi", "flask", "go", "gunicorn", "node", "npm", "npx", "php", "pnpm", "poetry",
        "python", "python3", "rails", "ruby", "uv", "uvicorn", "yarn",
    ];
    let words: Vec<_> = command.split_whitespace().collect();
    let is_missing = |word: &&str| {
        let is_file = word.contains('/')
            || [".js", ".mjs", ".ts", ".py", ".rb"].iter().any(|ending| word.ends_with(ending));
        is_file && site.tree.find(&site.dir, &[word]).is_none()
    };
    words.first().is_some_and(|tool| TOOLS.contains(tool))
        && !words.iter().any(is_missing)
        && !words.iter().any(|word| word.rsplit([':', '=']).next() == Some("80"))
}

/// `make TARGET` for the first of `names` whose recipe stays on the host, and that recipe.
pub fn make_target(site: &Site, names: &[&str]) -> Option<(Fact, String)> {
    static RULE: Pattern =
        Pattern::new(r"^([\w:\\-]+?)[ \t]*:(?:[ \t][^=\n]*)?\r?\n((?:\t.*(?:\r?\n|\z))*)");
    let path = site.tree.find(&site.dir, &["GNUmakefile", "Makefile", "makefile"])?;
    let text = site.tree.text(&path)?;
    names.iter().find_map(|name| {
        let rule = RULE.all(&text).find(|rule| rule.taken() == *name)?;
        let recipe = rule.group(2).filter(|recipe| {
            !recipe.to_lowercase().contains("docker") && !recipe.to_lowercase().contains("compose")
        })?;
        Some((
            Fact::new(format!("make {name}"), format!("{path}:{}", rule.line())),
            recipe.replace("$$", "$"),
        ))
    })
}
