//! `service add`: writes the declaration of a running service to `.git-env.toml`.

use serde::Serialize;

use super::containers::ComposeInvocation;
use super::declaration::Declaration;
use super::launch::plan_launch;
use super::registry::{ServiceRegistry, ServiceStatus};
use super::secrets::redactor_with_environments;
use super::self_description::SelfDescription;
use crate::config::{Config, SETTINGS_FILE, Service, is_valid_name};
use crate::diagnostic::ServiceHint;
use crate::error::{Error, Kind, Result};
use crate::format::Document;
use crate::process::ports_of;
use crate::project::{Progress, Project, Selection};
use crate::secret::Redacted;

#[derive(Debug, Serialize)]
pub struct AddOutcome {
    pub service: String,
    /// The lines that are added to the settings file.
    pub declaration: Redacted,
    /// Whether a part of the declaration comes from the service's description of itself.
    pub self_described: bool,
    pub written: bool,
}

/// Declares the service `name`, or the only running service that is not declared. `rename` gives it
/// a different name. Settings from the service's description of itself are written only with the
/// user's consent, and no command from that description is run here.
pub fn add(
    project: &Project,
    selection: &Selection,
    name: Option<&str>,
    rename: Option<&str>,
    dry_run: bool,
    progress: &mut dyn Progress,
) -> Result<AddOutcome> {
    let session = project.begin_write_or_dry_run(dry_run, progress)?;
    let state = project.load_all_files(selection, &[])?;
    let registry = ServiceRegistry::load(project, selection, &state)?;
    let status = registry.named_or_only(
        project,
        name,
        |status| status.is_running && status.declared.is_none(),
        "no running, undeclared service was found",
    )?;
    let name = rename.unwrap_or(&status.name);
    let service = undeclared_service(project, status, name)?;
    let discovered = status.discovered.as_ref();
    if !is_valid_name(name)
        || (rename.is_some() && discovered.is_none() && !status.was_started_manually())
    {
        return Err(Error::new(
            Kind::Usage,
            format!("the service {} cannot have that name", status.name),
        )
        .hint(ServiceHint::ValidNames));
    }

    let ports = ports_of(&status.members);
    let description = ports.iter().find_map(|port| SelfDescription::fetch(*port));
    let mut declaration = Declaration::new(project, selection, &state, service, discovered, &ports);
    if service.compose().is_some() && !service.inject {
        declaration.set("inject", false.into());
    }
    if let Some(description) = &description {
        description.apply_to(&mut declaration, project, selection, &state, service);
    }
    if declaration.has_placeholder() {
        let message = format!("cannot determine the commands that run {name}");
        return Err(Error::new(Kind::Refused, message).hint(ServiceHint::DeclareManually));
    }

    project.store.check_settings_are_own()?;
    let file = Config::path();
    let old_content = project.store.read_file(&file)?;
    let old = Document::parse(&file, &old_content.clone().unwrap_or_default())?;
    let new_text = declaration.add_to(old.text.expose(), name)?;
    Config::parse(&project.repo().root, new_text.expose()).map_err(|error| Error {
        message: format!("the declaration of {name} would not be valid: {error}"),
        ..error
    })?;
    let inherited = discovered.map(|server| &server.inherited);
    let redactor = redactor_with_environments(project, selection, &state, inherited)?;
    if declaration.values().any(|value| redactor.has_secret_in_json(value)) {
        let message = format!(
            "the declaration of {name} holds a secret, so it was not written to {SETTINGS_FILE}, which \
             is meant to be committed"
        );
        return Err(Error::new(Kind::Refused, message).hint(ServiceHint::DeclareWithoutSecret));
    }

    if !dry_run && service.compose().is_some() {
        let launch = plan_launch(project, selection, service, &state, None)?;
        ComposeInvocation::check(project, &launch, &redactor)?;
    }

    let lines = redactor.text(&declaration.add_to("", name)?);
    let self_described = description.is_some();
    let question = format!(
        "Some of these settings come from {name}'s response at /.gasoline/env:\n{lines}\
         Write them to {SETTINGS_FILE}?"
    );
    let should_write = !dry_run && (!self_described || progress.ask_consent(&question));
    if should_write {
        project.check_unchanged(&file, old_content.as_ref())?;
        // This keeps the file's encoding and byte order mark.
        let new = old.with_text(new_text.expose())?;
        session.write_project_file(&file, new.content()?.expose(), 0o644)?;
    }
    Ok(AddOutcome {
        service: name.to_owned(),
        declaration: lines,
        self_described,
        written: should_write,
    })
}

/// The settings of the service. Fails if the service, or another called `new_name`, is declared.
fn undeclared_service<'a>(
    project: &Project,
    status: &'a ServiceStatus,
    new_name: &str,
) -> Result<&'a Service> {
    let already_declared =
        |name: &str| Error::new(Kind::Refused, format!("{name} is already declared"));
    if status.declared.is_some() {
        return Err(already_declared(&status.name));
    }
    match status.service() {
        Some(service) if !project.config.services.contains_key(new_name) => Ok(service),
        _ => Err(already_declared(new_name)),
    }
}
