//! Finds the files that a project passes to Docker: with `docker run --env-file`, or in a Compose
//! file with `format: raw`.

use super::directory::{AppDirectory, scripts_in};
use crate::format::Document;
use crate::fs::TreePath;
use crate::value::Content;

const TASK_FILES: [&str; 7] =
    ["GNUmakefile", "Justfile", "Makefile", "Procfile", "Procfile.dev", "justfile", "makefile"];

/// Whether a task or a Compose file in the directory `files` passes `file` to Docker.
pub fn is_passed_in(files: &AppDirectory, file: &TreePath) -> bool {
    let passes_file = |commands: &str| is_in_commands(commands, &files.path, file);
    files.names().any(|name| match name {
        "package.json" => scripts_in(&files.json(name)).any(passes_file),
        _ if TASK_FILES.contains(&name) => passes_file(&files.text(name)),
        _ => is_compose_file(name) && is_raw_env_file(files, name, file),
    })
}

/// Whether one of the shell `commands`, which run in `directory`, passes `file` to a container.
/// Compose and Node.js have an `--env-file` option too, but read the file by other rules.
pub fn is_in_commands(commands: &str, directory: &TreePath, file: &TreePath) -> bool {
    if !commands.contains("--env-file") {
        return false;
    }
    let joined = commands.replace("\\\r\n", " ").replace("\\\n", " ");
    let lines = joined.lines().filter(|line| !line.trim_start().starts_with('#'));
    lines.flat_map(|line| line.split(['&', ';', '|'])).any(|command| {
        let words = command.split([' ', '\t', '=']).map(|word| word.trim_matches(['"', '\'', '@']));
        let words: Vec<_> =
            words.filter(|word| !word.is_empty()).skip_while(|word| *word != "docker").collect();
        let starts_container =
            matches!(words[..], [_, "run" | "create", ..] | [_, "container", "run" | "create", ..]);
        let names_file = |pair: &[&str]| {
            pair[0] == "--env-file" && directory.join(pair[1]).as_ref() == Some(file)
        };
        starts_container && words.windows(2).any(names_file)
    })
}

/// Whether `name` is a Compose file or an override, such as `compose.override.yaml`.
fn is_compose_file(name: &str) -> bool {
    name.trim_start_matches("docker-").starts_with("compose.")
        && (name.ends_with(".yaml") || name.ends_with(".yml"))
}

fn is_raw_env_file(files: &AppDirectory, compose_file: &str, file: &TreePath) -> bool {
    let text = files.text(compose_file);
    let Some(path) = files.path.join(compose_file).filter(|_| text.contains("raw")) else {
        return false;
    };
    let Ok(document) = Document::parse(&path, &Content::new(text)) else { return false };
    let mut raw_files = document.entries.iter().filter_map(|entry| {
        let item = entry.key.strip_suffix(".format").filter(|item| item.contains("env_file"))?;
        let named = document.get(&format!("{item}.path"))?.template.as_literal()?;
        let is_raw = entry.template.as_literal()?.expose() == "raw";
        files.path.join(named.expose()).filter(|_| is_raw)
    });
    raw_files.any(|raw_file| raw_file == *file)
}
