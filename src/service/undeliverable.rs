//! Refuses a launch in which an app would not get one of its values, and says what would work.

use std::collections::BTreeMap;

use super::declaration::package_declarations;
use super::report::{Report, ReportStatus};
use super::secrets::redactor_with_environments;
use crate::diagnostic::ServiceHint;
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::store::{Launch, Obstacle, State};
use crate::value::Value;

/// Fails if an app of `launch` would not get one of its values.
pub fn check_deliverable(launch: &Launch) -> Result<()> {
    let Some(reason) = describe_obstacles(launch) else { return Ok(()) };
    let message = format!("{} would not get its values, because {reason}", launch.service.name);
    let hint = launch.needs.obstacles.values().find_map(hint_for);
    Err(Error { hint: hint.map(Into::into), ..Error::new(Kind::Refused, message) })
}

/// Returns `None` if the running service with the process `pid` may be restarted with `launch`.
/// Otherwise returns a report that says why it is left running, and adds hints.
pub fn refuse_undeliverable(
    project: &Project,
    selection: &Selection,
    state: &State,
    launch: &Launch,
    pid: Option<i32>,
) -> Result<Option<Report>> {
    let Some(reason) = describe_obstacles(launch) else { return Ok(None) };
    let redactor = redactor_with_environments(project, selection, state, [&launch.inherited])?;
    let service = &launch.service.name;
    let mut report = Report::new(service, ReportStatus::NotRestarted, pid);
    report.reason = Some(redactor.text(&Value::new(reason)));

    let obstacles = || launch.needs.obstacles.values();
    for hint in obstacles().filter_map(hint_for) {
        project.notes.hint(hint);
    }
    // A loader reads the same files when git env starts its package directly.
    let is_caused_by_runner = |obstacle: &Obstacle| {
        matches!(obstacle, Obstacle::DifferentValues { .. } | Obstacle::FilteredByTurbo { .. })
    };
    if !launch.service.packages.is_empty() && obstacles().any(is_caused_by_runner) {
        let declarations = package_declarations(project, launch)?;
        report.declaration = declarations.map(|text| redactor.text(&text));
        project.notes.hint(ServiceHint::StartPackagesSeparately {
            service: service.clone(),
            needs_declarations: report.declaration.is_some(),
        });
    }
    Ok(Some(report))
}

/// Completes the sentence "NAME was not restarted, because ...". `None` if there is no obstacle.
fn describe_obstacles(launch: &Launch) -> Option<String> {
    let mut names_by_obstacle = BTreeMap::<&Obstacle, Vec<&String>>::new();
    for (name, obstacle) in &launch.needs.obstacles {
        names_by_obstacle.entry(obstacle).or_default().push(name);
    }
    let reasons: Vec<_> = names_by_obstacle
        .into_iter()
        .map(|(obstacle, names)| describe(obstacle, &comma_list(names)))
        .collect();
    (!reasons.is_empty()).then(|| reasons.join("; "))
}

fn describe(obstacle: &Obstacle, names: &str) -> String {
    match obstacle {
        Obstacle::LoadedAnyway { loader, file } => {
            format!("{names} must be unset, but {loader} would load a value from {file}")
        }
        Obstacle::Expanded { loader, file } => format!(
            "{loader} would treat the `$` in {names} as a reference, since {file} has a value too"
        ),
        Obstacle::Overridden { file, source } => {
            format!("{source} loads {file} over the environment, which would replace {names}")
        }
        Obstacle::HiddenByPhp => {
            format!("under `php -S`, Symfony would take {names} from its own files")
        }
        Obstacle::SetByCommand => format!("its command or its npm script sets {names} by itself"),
        Obstacle::DifferentValues { packages } => format!(
            "{} share one environment, but need different values for {names}",
            comma_list(packages.iter().map(directory_name))
        ),
        Obstacle::FilteredByTurbo { package } => {
            format!("turbo does not pass {names} to {}", directory_name(package))
        }
        Obstacle::ClearedEnvironment => {
            format!("its command clears the environment, so the app would not get {names}")
        }
    }
}

fn directory_name(directory: &TreePath) -> &str {
    if directory.as_str().is_empty() { "the root directory" } else { directory.as_str() }
}

fn hint_for(obstacle: &Obstacle) -> Option<ServiceHint> {
    match obstacle {
        Obstacle::LoadedAnyway { file, .. } => {
            Some(ServiceHint::SetOrRemoveLoadedKey { file: file.to_string() })
        }
        Obstacle::Expanded { file, .. } => {
            Some(ServiceHint::RemoveExpandedKey { file: file.to_string() })
        }
        Obstacle::Overridden { source, .. } => {
            Some(ServiceHint::RemoveOverrideOption { source: source.to_string() })
        }
        Obstacle::HiddenByPhp => Some(ServiceHint::ShowEnvironmentToPhp),
        Obstacle::SetByCommand => Some(ServiceHint::RemoveAssignment),
        Obstacle::FilteredByTurbo { .. } => Some(ServiceHint::PassThroughTurbo),
        Obstacle::ClearedEnvironment => Some(ServiceHint::KeepEnvironment),
        Obstacle::DifferentValues { .. } => None,
    }
}
