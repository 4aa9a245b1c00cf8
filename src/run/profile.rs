//! Which `[overrides.NAME]` table applies, and the environment that goes with it.

use std::ffi::OsString;
use std::path::Path;

use crate::config::FILE;
use crate::error::{Error, Kind, Result};
use crate::store::State;
use crate::workspace::{Workspace, check_environment};

/// The profile that was `named`, or else the one for the script that `command` runs.
///
/// It also chooses the environment of its name, if that is `test` or has files. Otherwise
/// `[overrides.dev]` would take `.env.development` away from `npm run dev`.
pub fn choose(
    workspace: &mut Workspace,
    named: Option<&str>,
    command: &[OsString],
) -> Result<Option<String>> {
    let tables = &workspace.config.overrides;
    let has_files = |name: &str| {
        let (folder, service) = (&workspace.folder, workspace.service.as_ref());
        let scope = workspace.scope_at(folder, service, Some(name), &State::default());
        let files = scope.own_files(&workspace.config);
        files.iter().any(|file| file.under(&workspace.repo().root).exists())
    };
    let of_script = || {
        let script = script_of(command)?;
        let is_profile =
            |name: &&str| tables.contains_key(*name) || *name == "test" && has_files(name);
        [script, script.split(':').next()?].into_iter().find(is_profile)
    };
    let Some(name) = named.or_else(of_script).map(String::from) else { return Ok(None) };
    let has_files = check_environment(&name).is_ok() && (name == "test" || has_files(&name));
    if !has_files && !tables.contains_key(&name) {
        let error = Error::new(Kind::Usage, format!("{FILE} has no such profile"));
        return Err(error
            .hint("declare it as [overrides.NAME]")
            .suggest(&name, tables.keys().map(String::as_str).chain(["test"])));
    }
    if has_files && !workspace.caller.named_environment {
        workspace.caller.environment = Some(name.clone());
    }
    Ok(Some(name))
}

/// The script of a `package.json` that npm, yarn, pnpm or bun is told to run.
fn script_of(command: &[OsString]) -> Option<&str> {
    /// Options whose value is the next word.
    const VALUED: [&str; 9] =
        ["-w", "--workspace", "--prefix", "-C", "--dir", "-F", "--filter", "--cwd", "--loglevel"];
    let (program, arguments) = command.split_first()?;
    let tool = Path::new(program)
        .file_name()?
        .to_str()
        .filter(|name| ["npm", "yarn", "pnpm", "bun"].contains(name))?;
    let (mut arguments, mut words) = (arguments.iter().map_while(|word| word.to_str()), Vec::new());
    while let Some(word) = arguments.next().filter(|word| *word != "--") {
        match word {
            // To pnpm, -w means the workspace's root, and takes no value.
            _ if VALUED.contains(&word) && (tool, word) != ("pnpm", "-w") => _ = arguments.next(),
            _ if word.starts_with('-') => {}
            _ => words.push(word),
        }
    }
    let words =
        if let ("yarn", ["workspace", _, rest @ ..]) = (tool, &words[..]) { rest } else { &words };
    match *words {
        ["run" | "run-script", script, ..] => Some(script),
        ["t" | "tst", ..] => Some("test"),
        [script @ ("test" | "start" | "stop" | "restart"), ..] => Some(script),
        [script, ..] if tool != "npm" => Some(script),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_found_among_a_package_managers_words() {
        for (line, script) in [
            ("npm test", Some("test")),
            ("npm t", Some("test")),
            ("/bin/npm run --silent e2e -- x", Some("e2e")),
            ("npm -w api run dev", Some("dev")),
            ("yarn build", Some("build")),
            ("yarn workspace api run dev", Some("dev")),
            ("pnpm --filter api test", Some("test")),
            ("pnpm -w dev", Some("dev")),
            ("bun run dev", Some("dev")),
            ("npm ci", None),
            ("npm", None),
            ("cargo test", None),
        ] {
            let command: Vec<_> = line.split(' ').map(OsString::from).collect();
            assert_eq!(script_of(&command), script, "{line}");
        }
    }
}
