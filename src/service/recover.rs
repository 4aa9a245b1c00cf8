//! Works out how a running process was started, before anything is done to it.

use std::path::{Path, PathBuf};

use crate::process::{Census, arguments_of, environment_of};
use crate::shell::shell_word;
use crate::value::{Value, Variables};

pub struct Recovered {
    /// For `sh`.
    pub command: String,
    pub folder: PathBuf,
    pub inherited: Variables,
}

/// `None` if running what it shows again would not give the same program.
pub fn recover(census: &Census, pid: i32, folder: &Path) -> Option<Recovered> {
    let (arguments, inherited) = (arguments_of(pid), environment_of(pid));
    let words: Vec<_> = arguments.iter().map(Value::expose).collect();
    if words.first()?.starts_with("npm ") {
        return recover_npm(census, pid, words[0], inherited);
    }
    // A server may have changed its folder since, and the shell's variable says from where.
    let started_in =
        inherited.get("PWD").and_then(|folder| Path::new(folder.expose()).canonicalize().ok());
    let is_only_there = |there: &PathBuf| {
        words.iter().any(|word| {
            !word.is_empty() && there.join(word).is_file() && !folder.join(word).exists()
        })
    };
    let folder = started_in.filter(is_only_there).unwrap_or_else(|| folder.to_owned());

    // A program that sets its title pads it with NULs, and may write over its environment too.
    let is_rewritten = words.len() > 2 && words.ends_with(&["", ""])
        || words.iter().any(|word| word.contains('\u{fffd}'));
    let reads_stdin = words.get(1).is_none_or(|word| *word == "-")
        && ["node", "python", "ruby", "perl", "php"]
            .contains(&&*super::programs::name_of(&arguments[..1]));
    let path = inherited.get("PATH").map_or("/usr/bin:/bin", Value::expose);
    let places = if words[0].contains('/') { vec![""] } else { path.split(':').collect() };
    let exists = places.into_iter().any(|place| folder.join(place).join(words[0]).is_file());
    // The first argument, and not the executable's path, which would lose a virtualenv.
    let command = words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
    (exists && !is_rewritten && !reads_stdin).then_some(Recovered { command, folder, inherited })
}

fn quoted(word: &str) -> String {
    match word.split_once('=').filter(|(option, _)| option.starts_with('-')) {
        Some((option, value)) => format!("{}={}", shell_word(option), shell_word(value)),
        None => shell_word(word),
    }
}

/// npm's title drops its options, `--workspace` among them. Its child is told the truth.
fn recover_npm(census: &Census, pid: i32, title: &str, inherited: Variables) -> Option<Recovered> {
    let child = *census.children(pid).first()?;
    let (arguments, given) = (arguments_of(child), environment_of(child));
    let variable = |name: &str| given.get(name).map(Value::expose);
    let line = arguments.get(2).filter(|_| arguments[1].expose() == "-c").map(Value::expose);
    let (event, script) = (variable("npm_lifecycle_event")?, variable("npm_lifecycle_script")?);
    if event == "npx" {
        // Only the child's PATH leads to what npx fetched.
        let folder = PathBuf::from(variable("INIT_CWD")?);
        return match line {
            Some(line) => {
                Some(Recovered { command: line.to_owned(), folder, inherited: given.clone() })
            }
            None => recover(census, child, &folder),
        };
    }
    let extra = match line {
        Some(line) => line.strip_prefix(script)?.trim().to_owned(),
        // Where the shell has become the script, the title has its arguments, less their quotes.
        None => title
            .split(' ')
            .skip(1)
            .skip_while(|word| *word != event)
            .skip(1)
            .map(quoted)
            .collect::<Vec<_>>()
            .join(" "),
    };
    let command = format!(
        "npm run {}{}{extra}",
        shell_word(event),
        if extra.is_empty() { "" } else { " -- " }
    );
    Some(Recovered {
        command,
        folder: Path::new(variable("npm_package_json")?).parent()?.canonicalize().ok()?,
        inherited,
    })
}
