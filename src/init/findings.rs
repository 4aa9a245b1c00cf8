//! What was detected, as it may be shown.

use serde::Serialize;

use super::draft::Draft;
use crate::contract;
use crate::detect::{Fact, Package, Project};
use crate::fs::TreePath;
use crate::secret::{Redactor, Shown};
use crate::value::Value;

#[derive(Debug, Serialize)]
pub struct Conclusion {
    /// The package's folder.
    pub dir: String,
    pub subject: &'static str,
    pub value: Shown,
    pub source: String,
}

#[derive(Debug, Serialize)]
pub struct FoundVariable {
    pub name: String,
    pub required: bool,
    pub is_secret: bool,
    pub default: Option<Shown>,
    pub source: String,
}

fn of_package(package: &Package) -> Vec<(&'static str, Fact)> {
    let facts = [
        ("language", package.language.clone()),
        ("version", package.version.clone()),
        ("package_manager", package.manager.clone()),
        ("kind", package.kind.as_ref().map(|kind| kind.with(kind.value.name()))),
        ("loader", package.loader.clone()),
        ("build", package.build.clone()),
        ("test", package.test.clone()),
        ("lint", package.lint.clone()),
        ("start", package.start.clone()),
        ("port", package.port.as_ref().map(|port| port.with(port.value.spelling()))),
        ("health", package.health.clone()),
        ("migrate", package.migrate.clone()),
        ("seed", package.seed.clone()),
    ];
    let needs =
        package.needs.iter().map(|need| ("dependency", need.with(need.value.traits().title)));
    facts.into_iter().filter_map(|(subject, fact)| Some((subject, fact?))).chain(needs).collect()
}

pub fn list(
    project: &Project,
    draft: &Draft,
    redactor: &Redactor,
) -> (Vec<Conclusion>, Vec<FoundVariable>) {
    let mut facts: Vec<_> = project
        .packages
        .iter()
        .flat_map(|package| {
            of_package(package)
                .into_iter()
                .map(|(subject, fact)| (package.dir.clone(), subject, fact))
        })
        .collect();
    for item in draft.services.iter().filter(|item| item.source == contract::PATH) {
        let Some((dir, command)) = TreePath::new(item.fields["dir"].as_str().unwrap_or(""))
            .zip(item.fields["command"].as_str())
        else {
            continue;
        };
        facts.retain(|(other, subject, fact)| {
            *other != dir
                || !["start", "port", "health"].contains(subject)
                || fact.source == contract::PATH
        });
        facts.push((dir.clone(), "start", Fact::new(command, contract::PATH)));
        for (subject, field) in [("health", "url"), ("port", "port")] {
            facts.extend(
                crate::detect::scalar(&item.fields["ready"][field])
                    .map(|value| (dir.clone(), subject, Fact::new(value, contract::PATH))),
            );
        }
    }
    for container in &project.containers {
        let title = container
            .backend
            .map(|backend| format!("{}, as {} in Compose", backend.traits().title, container.name));
        facts.extend(title.map(|title| {
            (container.file.folder(), "dependency", Fact::new(title, &container.source))
        }));
    }
    facts.sort_by(|a, b| a.0.cmp(&b.0));
    let conclusion = |(dir, subject, fact): (TreePath, _, Fact)| Conclusion {
        dir: dir.to_string(),
        subject,
        value: redactor.text(&Value::new(fact.value)),
        source: fact.source,
    };
    let variables = project.variables.iter().map(|variable| FoundVariable {
        name: variable.name.clone(),
        required: !variable.required_in.is_empty(),
        is_secret: variable.is_secret,
        default: variable.default.as_ref().map(|default| redactor.value(&variable.name, default)),
        source: variable.source.clone(),
    });
    (facts.into_iter().map(conclusion).collect(), variables.collect())
}
