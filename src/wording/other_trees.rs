//! The text for the notes and hints about other work trees.

use std::collections::BTreeSet;

use super::text::Wording;
use crate::config::SETTINGS_FILE;
use crate::diagnostic::{OtherTreeHint, OtherTreeNote, SecretPlace, TreeName};
use crate::display::{comma_list, toml_key};
use crate::shell::shell_word;

impl Wording for OtherTreeNote {
    fn text(&self) -> String {
        match self {
            Self::HoldsOldSecret {
                tree,
                from,
                keys,
                synced,
                manual,
                is_pending,
                keys_to_purge,
            } => {
                let (in_source, in_tree): (Vec<_>, Vec<_>) =
                    manual.iter().partition(|it| matches!(it, SecretPlace::AlsoInSource { .. }));
                let edits = |places: &[&SecretPlace]| {
                    BTreeSet::from_iter(places.iter().map(|place| edit_command(tree, place)))
                };
                let mut commands = Vec::from_iter(edits(&in_source));
                if !synced.is_empty() || !in_source.is_empty() {
                    let arguments = sync_arguments(from.as_ref(), tree, keys);
                    commands.push(format!("git env {arguments} --everywhere"));
                }
                commands.extend(edits(&in_tree));
                let purge = |key| command_in(tree, &format!("backup purge {}", shell_word(key)));
                commands.extend(keys_to_purge.iter().map(purge));
                let commands: Vec<_> = commands.iter().map(|it| format!("`{it}`")).collect();
                format!(
                    "the work tree {} still has the old value of {} in {}; {}update it with {}",
                    tree.name,
                    comma_list(keys),
                    comma_list(synced.iter().chain(manual).map(place_text)),
                    if *is_pending { "after this change is applied, " } else { "" },
                    commands.join(", then ")
                )
            }
            Self::HasOtherValue { tree, from, file, key, directory, selector } => {
                let directory = directory.as_ref().map(|it| format!("-C {} ", shell_word(it)));
                let selector =
                    selector.as_ref().map(|(flag, value)| format!(" {flag} {}", shell_word(value)));
                format!(
                    "{} has a different value of {key} in {file}; `git {}env {}{}` replaces it",
                    tree.name,
                    directory.unwrap_or_default(),
                    sync_arguments(from.as_ref(), tree, std::slice::from_ref(key)),
                    selector.unwrap_or_default()
                )
            }
            Self::NotChecked { tree, cause } => {
                format!("the work tree {tree} was not checked for the old secret: {cause}")
            }
            Self::SharedContainer { container, tree } => format!(
                "the container {container} is shared with the work tree {tree}, which runs it on \
                 the same fixed port; both work trees use the same data"
            ),
            Self::SharedContainerNotStopped { container, tree } => format!(
                "the container {container} keeps running, because it belongs to the work tree {tree}"
            ),
            Self::StopCommandNotRun { service, tree } => format!(
                "the stop command of {service} was not run, because its port or its container \
                 belongs to the work tree {tree}"
            ),
            Self::SharedContainerKeepsValues { container, tree } => format!(
                "the values of this work tree were not delivered to the container {container}, \
                 because it is shared with the work tree {tree}; change and restart it there"
            ),
        }
    }
}

impl Wording for OtherTreeHint {
    fn text(&self) -> String {
        match self {
            Self::StopService { tree, service, needs_consent } => {
                let yes = if *needs_consent { " --yes" } else { "" };
                let stop = command_in(tree, &format!("service stop {}{yes}", shell_word(service)));
                format!("to stop {service} in {}, run `{stop}`", tree.name)
            }
            Self::StopProcess { pid } => format!("to stop that process, run `kill {pid}`"),
            Self::SetFreePort { service, variable, free_port } => format!(
                "to give this work tree a free port, run `git env set -s {} {}={free_port} --apply`",
                shell_word(service),
                shell_word(variable)
            ),
            Self::MarkPortLocal { variable } => format!(
                "to give each new work tree its own port, put `{} = {{ type = \"port\", \
                 local = true }}` under [vars] in {SETTINGS_FILE}",
                toml_key(variable)
            ),
            Self::UsePortVariable { service, port, is_compose } => {
                let variable = service.to_uppercase().replace(['-', '.'], "_") + "_PORT";
                let place = if *is_compose { "the Compose file" } else { "the service's settings" };
                format!(
                    "to run both, write `${{{variable}:-{port}}}` for the port in {place}, set \
                     {variable} to a free port here, and put `{variable} = {{ type = \"port\", \
                     local = true }}` under [vars] in {SETTINGS_FILE}"
                )
            }
            Self::NameComposeProject { project, service, own_name } => format!(
                "give this work tree its own containers with `git env set -s {} \
                 COMPOSE_PROJECT_NAME={own_name} --apply`; for each new work tree, put \
                 `COMPOSE_PROJECT_NAME = {{ local = \"{project}_${{git:worktree}}\" }}` under \
                 [vars] in {SETTINGS_FILE}",
                shell_word(service)
            ),
            Self::RemoveProjectOption { service } => format!(
                "remove `-p` from the commands of {service} in {SETTINGS_FILE}, because it \
                 overrides COMPOSE_PROJECT_NAME"
            ),
            Self::RemoveContainerName { container } => format!(
                "remove `container_name` from {container} in the Compose file, or put \
                 `${{COMPOSE_PROJECT_NAME}}` in it"
            ),
        }
    }
}

fn command_in(tree: &TreeName, arguments: &str) -> String {
    format!("git -C {} env {arguments}", shell_word(&tree.path))
}

fn sync_arguments(from: Option<&TreeName>, to: &TreeName, keys: &[String]) -> String {
    let keys: Vec<_> = keys.iter().map(shell_word).collect();
    // A name that starts with a dash would be read as an option.
    let member =
        |it: &TreeName| shell_word(if it.name.starts_with('-') { &it.path } else { &it.name });
    let from = from.map(|from| format!(" --from {}", member(from))).unwrap_or_default();
    format!("hub sync {}{from} --to {}", keys.join(" "), member(to))
}

fn edit_command(tree: &TreeName, place: &SecretPlace) -> String {
    let arguments = match place {
        SecretPlace::AlsoInSource { file, key, source } => {
            let [source, file, key] = [source, &format!("./{file}"), key].map(shell_word);
            return format!("git -C {source} env set -f {file} {key} --everywhere --apply");
        }
        SecretPlace::Entry { file, .. } | SecretPlace::Text { file } => {
            format!("edit {} --reveal --apply", shell_word(format!("./{file}")))
        }
        SecretPlace::Staged { file } => {
            format!("edit {} --reveal", shell_word(format!("./{file}")))
        }
        SecretPlace::Override { key } => format!("set --temporary {}", shell_word(key)),
    };
    command_in(tree, &arguments)
}

fn place_text(place: &SecretPlace) -> String {
    match place {
        SecretPlace::Entry { file, key } => format!("{file} ({key})"),
        SecretPlace::AlsoInSource { file, key, .. } => {
            format!("{file} ({key}, which the source must change first)")
        }
        SecretPlace::Text { file } => format!("{file} (outside its values)"),
        SecretPlace::Staged { file } => format!("the staged changes to {file}"),
        SecretPlace::Override { key } => format!("the temporary override of {key}"),
    }
}
