//! Chooses the profile for a command. A profile is an `[overrides.NAME]` table in the settings, an
//! environment with that name, or both.

use std::ffi::OsString;
use std::path::Path;

use crate::config::SETTINGS_FILE;
use crate::diagnostic::RunHint;
use crate::error::{Error, Kind, Result};
use crate::project::{Project, Selection, check_environment_name};
use crate::store::State;

/// Returns the `requested` profile, or else the profile for the script that `command` runs.
pub fn choose(
    project: &Project,
    selection: &Selection,
    requested: Option<&str>,
    command: &[OsString],
) -> Result<Option<String>> {
    let Some(name) = requested.or_else(|| profile_for_script(project, selection, command)) else {
        return Ok(None);
    };
    let profiles = &project.config.overrides;
    if !is_environment(project, selection, name) && !profiles.contains_key(name) {
        return Err(Error::new(Kind::Usage, format!("{SETTINGS_FILE} has no such profile"))
            .hint(RunHint::DeclareProfile)
            .suggest(name, profiles.keys().map(String::as_str).chain(["test"])));
    }
    Ok(Some(name.to_owned()))
}

/// For `npm run test:e2e`, returns the profile `test:e2e` if it exists, or else the profile `test`.
fn profile_for_script<'a>(
    project: &Project,
    selection: &Selection,
    command: &'a [OsString],
) -> Option<&'a str> {
    let script = script_name(command)?;
    let prefix = script.split(':').next()?;
    [script, prefix].into_iter().find(|name| {
        project.config.overrides.contains_key(*name)
            || (*name == "test" && has_environment_files(project, selection, name))
    })
}

/// Selects the environment with the same name as the profile, unless the user named an environment.
///
/// That environment must be `test` or have files. Otherwise `[overrides.dev]` would select an empty
/// environment `dev` for `npm run dev`, and `.env.development` would not be read.
pub fn select_environment(
    project: &Project,
    selection: &Selection,
    profile: Option<&str>,
) -> Selection {
    match profile {
        Some(name)
            if !selection.is_environment_named && is_environment(project, selection, name) =>
        {
            Selection { environment: Some(name.to_owned()), ..selection.clone() }
        }
        _ => selection.clone(),
    }
}

/// Whether the profile `name` is also an environment: it is `test`, or it has files.
fn is_environment(project: &Project, selection: &Selection, name: &str) -> bool {
    check_environment_name(name).is_ok()
        && (name == "test" || has_environment_files(project, selection, name))
}

fn has_environment_files(project: &Project, selection: &Selection, environment: &str) -> bool {
    let service = selection.service.as_ref();
    let scope = project.scope_in_environment(
        &selection.directory,
        service,
        Some(environment),
        &State::default(),
    );
    let files = scope.environment_files(&project.config);
    files.iter().any(|file| file.to_path(&project.repo().root).exists())
}

/// The name of the `package.json` script that `command` runs with npm, yarn, pnpm or bun.
fn script_name(command: &[OsString]) -> Option<&str> {
    const OPTIONS_WITH_VALUE: [&str; 9] =
        ["-w", "--workspace", "--prefix", "-C", "--dir", "-F", "--filter", "--cwd", "--loglevel"];
    let (program, arguments) = command.split_first()?;
    let tool = Path::new(program).file_name()?.to_str()?;
    if !["npm", "yarn", "pnpm", "bun"].contains(&tool) {
        return None;
    }
    let mut arguments = arguments.iter().map_while(|argument| argument.to_str());
    let mut positional = Vec::new();
    while let Some(argument) = arguments.next() {
        if argument == "--" {
            break;
        }
        // For pnpm, -w selects the workspace root and takes no value.
        let is_pnpm_root_flag = tool == "pnpm" && argument == "-w";
        if OPTIONS_WITH_VALUE.contains(&argument) && !is_pnpm_root_flag {
            arguments.next();
        } else if !argument.starts_with('-') {
            positional.push(argument);
        }
    }
    let words = match positional.as_slice() {
        ["workspace", _, rest @ ..] if tool == "yarn" => rest,
        all => all,
    };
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
    fn script_name_is_found_in_package_manager_arguments() {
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
            assert_eq!(script_name(&command), script, "{line}");
        }
    }
}
