//! Assembles a contract. The settings and the Compose files have priority. Other fields are kept
//! from the previous contract, which the user may have corrected, and detection fills the rest.

use serde_json::{Value as Json, json};

use super::dependencies::services_section;
use super::file::SCHEMA_VERSION;
use super::inputs::ContractInputs;
use super::json::{items, members, object};
use super::merge;
use super::scripts::{SETUP_SCRIPT, START_SCRIPT, TEARDOWN_SCRIPT};
use super::secrets::replace_secrets;
use super::shell_syntax::command_in_dir;
use super::startup::{StartupSections, startup_sections};
use super::to_settings::{
    DEFAULT_SERVICE_NAME, main_service, main_service_name, settings_from_schema_fields, to_settings,
};
use super::variables::env_vars_section;
use crate::config::{ReadinessCheck, Service};
use crate::detect::{Fact, Package, ProjectKind};

/// Builds the contract, with all secrets replaced by references.
pub fn build(inputs: &ContractInputs) -> Json {
    let main = choose_main_service(inputs);
    let main_name = main.map_or(DEFAULT_SERVICE_NAME, |service| &service.name);
    let mut contract = object([
        ("version", json!(SCHEMA_VERSION)),
        ("services", services_section(inputs, main)),
        ("env_vars", env_vars_section(inputs)),
    ]);

    let StartupSections { mut startup, endpoints } = startup_sections(inputs, main);
    let is_main_unchanged = is_service_unchanged(inputs, main_name);
    if is_main_unchanged && inputs.previous["startup"]["env"].is_object() {
        // Add no variables to the `env` of the previous contract.
        merge::apply(&mut startup, &json!({ "env": null }));
    }
    let keep_start_command = match main {
        Some(_) => is_main_unchanged,
        // Do not lose a start command that could not be copied to the settings.
        None => main_service(inputs.previous).is_some(),
    };
    let kept = fields_to_keep(inputs.previous, keep_start_command, &startup);

    let meta = meta_section(inputs, &contract["env_vars"]["required"]);
    let scripts =
        json!({ "setup": SETUP_SCRIPT, "start": START_SCRIPT, "teardown": TEARDOWN_SCRIPT });
    // From the highest priority to the lowest.
    for fields in [
        json!({ "_meta": meta }),
        kept,
        project_and_runtime_sections(inputs, main),
        json!({ "startup": startup, "endpoints": endpoints, "scripts": scripts }),
        json!({ "_meta": { "mode": "autonomous" } }),
    ] {
        merge::fill_missing(&mut contract, &fields);
    }
    replace_secrets(inputs.redactor, &mut contract);
    add_git_env_meta(&mut contract, inputs, main_name);
    contract
}

/// The server for the `startup` section, which can describe only one. The other servers appear in
/// the scripts and in `_meta`.
fn choose_main_service<'a>(inputs: &ContractInputs<'a>) -> Option<&'a Service> {
    let previous_name = main_service(inputs.previous).map(|_| main_service_name(inputs.previous));
    let services = inputs.project.config.services.values();
    services.filter(|service| service.external.is_none()).min_by_key(|service| {
        let was_main = previous_name == Some(service.name.as_str());
        let has_http_check = matches!(service.ready.check, ReadinessCheck::Http { .. });
        let kind = inputs.package_of(Some(service)).and_then(|package| package.kind.as_ref());
        let is_api = kind.is_some_and(|kind| kind.value >= ProjectKind::WebApi);
        let has_explicit_check = !matches!(service.ready.check, ReadinessCheck::Automatic);
        // The criteria, with the most important first. `false` sorts before `true`.
        (!was_main, !has_http_check, !is_api, !has_explicit_check)
    })
}

/// Whether the previous contract and the settings agree on how the service `name` starts.
fn is_service_unchanged(inputs: &ContractInputs, name: &str) -> bool {
    let previous_settings = to_settings(inputs.previous);
    let old = &previous_settings["services"][name];
    let new = &inputs.settings["services"][name];
    ["command", "dir", "ready"].iter().all(|field| old[field] == new[field])
}

/// The previous contract, without the fields that are out of date or are always built again.
fn fields_to_keep(previous: &Json, keep_start_command: bool, new_startup: &Json) -> Json {
    let mut kept = previous.clone();
    if !keep_start_command {
        let remove_start_command = json!({
            "startup": { "command": null, "args": null, "working_dir": null, "readiness": null },
            "endpoints": { "health": null, "base_url": null },
        });
        merge::apply(&mut kept, &remove_start_command);
    }
    // The port can come from a variable, so it can change even if the settings do not.
    let old_port = &kept["startup"]["readiness"]["config"]["port"];
    let new_port = &new_startup["readiness"]["config"]["port"];
    if old_port.is_number() && new_port.is_number() && old_port != new_port {
        let remove_port = json!({
            "startup": { "readiness": { "config": { "port": null } } },
            "endpoints": { "base_url": null },
        });
        merge::apply(&mut kept, &remove_port);
    }
    let remove_rebuilt_sections = json!({
        "services": null,
        "env_vars": { "required": null, "optional": null },
        "_meta": { "git_env": null },
    });
    merge::apply(&mut kept, &remove_rebuilt_sections);
    kept
}

/// Adds `_meta.git_env`, unless it would be empty. It holds the name of the main service, and a
/// merge patch with the settings that the standard fields cannot express.
fn add_git_env_meta(contract: &mut Json, inputs: &ContractInputs, main_name: &str) {
    let custom_name = (main_name != DEFAULT_SERVICE_NAME).then_some(main_name);
    let mut git_env = object([("startup", json!(custom_name))]);
    // The conversion to settings reads the name of the main service from the contract.
    contract["_meta"]["git_env"] = git_env.clone();
    let implied = settings_from_schema_fields(contract);
    let mut actual = inputs.settings.clone();
    merge::fill_missing(&mut actual, &json!({ "services": {}, "vars": implied["vars"] }));
    if let Some(patch) = merge::diff(&implied, &actual) {
        git_env["settings"] = patch;
    }
    replace_secrets(inputs.redactor, &mut git_env);
    merge::apply(&mut contract["_meta"], &json!({ "git_env": null }));
    if git_env != json!({}) {
        contract["_meta"]["git_env"] = git_env;
    }
}

fn project_and_runtime_sections(inputs: &ContractInputs, main: Option<&Service>) -> Json {
    let packages = &inputs.detected.packages;
    let main_package = inputs.package_of(main);
    let root_package = packages.first().filter(|package| package.dir.as_str().is_empty());
    let root_name = inputs.project.repo().root.file_name().unwrap_or_default().to_string_lossy();
    let name = root_package.and_then(|package| package.name.as_deref()).unwrap_or(&root_name);
    let description = root_package.and_then(|package| package.description.as_deref());
    let default_kind = if main.is_some() { ProjectKind::WebApi } else { ProjectKind::Library };
    let kinds = packages.iter().filter_map(|package| Some(package.kind.as_ref()?.value));
    let kind = kinds.reduce(ProjectKind::combine).unwrap_or(default_kind);

    let fact =
        |field: fn(&Package) -> &Option<Fact>| Some(field(main_package?).as_ref()?.value.clone());
    // Prefer a command of the root package, which usually covers all packages.
    let command = |field: fn(&Package) -> &Option<Fact>| {
        let mut candidates = [root_package, main_package].into_iter().flatten();
        candidates
            .find_map(|package| Some(command_in_dir(&package.dir, &field(package).as_ref()?.value)))
    };
    let language = fact(|package| &package.language);
    json!({
        "project": {
            "name": name,
            "type": kind.name(),
            "language": language,
            "description": description.unwrap_or(""),
        },
        "runtime": {
            "language": language,
            "version": fact(|package| &package.language_version),
            "package_manager": fact(|package| &package.package_manager),
            "build_command": command(|package| &package.build),
            "test_command": command(|package| &package.test),
            "lint_command": command(|package| &package.lint),
        },
    })
}

/// The `_meta` section. Its lists keep the items of the previous contract. A new item is added
/// unless the list already has exactly the same text.
fn meta_section(inputs: &ContractInputs, required_variables: &Json) -> Json {
    let append_to_previous = |field: &str, new: &[String]| {
        let old = items(&inputs.previous["_meta"][field]);
        let added = new.iter().map(|text| json!(text)).filter(|item| !old.contains(item));
        old.iter().cloned().chain(added).collect::<Json>()
    };
    let needs_user_input = |variable: &Json| {
        variable["test_value"].is_null()
            && (variable["sensitive"] == true || variable["example"].is_null())
    };
    let without_value: Vec<_> = members(required_variables)
        .filter(|(_, variable)| needs_user_input(variable))
        .map(|(name, _)| name.clone())
        .collect();
    json!({
        "generated_by": format!("git env {}", env!("CARGO_PKG_VERSION")),
        "generated_at": jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
        "schema_version": SCHEMA_VERSION,
        "assumptions": append_to_previous("assumptions", inputs.assumptions),
        "requires_user_input": append_to_previous("requires_user_input", &without_value),
        "todos": append_to_previous("todos", inputs.todos),
    })
}
