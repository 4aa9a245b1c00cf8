//! Lists the detected facts and variables for the output of `init`, with secrets redacted.

use serde::Serialize;

use super::draft::{Draft, DraftEntry};
use crate::detect::{DetectedProject, Fact, Package, Role, scalar_text};
use crate::fs::TreePath;
use crate::secret::{Redacted, Redactor};
use crate::setup::contract;
use crate::value::Value;

/// One fact about a package, such as its language or its start command.
#[derive(Debug, Serialize)]
pub struct DetectedFact {
    /// The directory of the package.
    pub dir: String,
    /// The kind of fact, such as `language` or `port`.
    pub subject: &'static str,
    pub value: Redacted,
    /// Where the fact was found, such as `package.json:3`.
    pub source: String,
}

/// A variable that the project uses.
#[derive(Debug, Serialize)]
pub struct FoundVariable {
    pub name: String,
    pub required: bool,
    pub is_secret: bool,
    pub default: Option<Redacted>,
    /// Where the variable was found, such as `src/app.js:3`.
    pub source: String,
}

/// A `DetectedFact` before its value is redacted.
struct RawFact {
    dir: TreePath,
    subject: &'static str,
    fact: Fact,
}

/// The facts about all packages, sorted by directory.
pub fn facts(detected: &DetectedProject, draft: &Draft, redactor: &Redactor) -> Vec<DetectedFact> {
    let mut facts: Vec<_> = detected.packages.iter().flat_map(package_facts).collect();
    for service in draft.services.iter().filter(|service| service.source == contract::PATH) {
        override_with_contract(&mut facts, service);
    }
    for container in detected.containers.iter().filter(|it| it.role != Role::Unused) {
        let Some(backend) = container.backend else { continue };
        let title = format!("{}, as {} in Compose", backend.info().title, container.name);
        let fact = Fact::new(title, &container.source);
        facts.push(RawFact { dir: container.dir.clone(), subject: "dependency", fact });
    }
    facts.sort_by(|a, b| a.dir.cmp(&b.dir));
    let redact = |RawFact { dir, subject, fact }| DetectedFact {
        dir: dir.to_string(),
        subject,
        value: redactor.text(&Value::new(fact.value)),
        source: fact.source,
    };
    facts.into_iter().map(redact).collect()
}

/// The detected variables, with the secrets in their default values redacted.
pub fn variables(detected: &DetectedProject, redactor: &Redactor) -> Vec<FoundVariable> {
    let variables = detected.variables.iter().map(|variable| FoundVariable {
        name: variable.name.clone(),
        required: variable.is_required(),
        is_secret: variable.is_secret,
        default: variable.default.as_ref().map(|default| redactor.value(&variable.name, default)),
        source: variable.source.clone(),
    });
    variables.collect()
}

fn package_facts(package: &Package) -> Vec<RawFact> {
    let facts = [
        ("language", package.language.clone()),
        ("version", package.language_version.clone()),
        ("package_manager", package.package_manager.clone()),
        ("kind", package.kind.as_ref().map(|kind| kind.with_value(kind.value.name()))),
        ("loader", package.loader.clone()),
        ("build", package.build.clone()),
        ("test", package.test.clone()),
        ("lint", package.lint.clone()),
        ("start", package.sure_start().cloned()),
        ("port", package.port.as_ref().map(|port| port.with_value(port.value.to_expression()))),
        ("health", package.health_path.clone()),
        ("migrate", package.migrate.clone()),
        ("seed", package.seed.clone()),
    ];
    let dependencies = package
        .backends
        .iter()
        .map(|backend| ("dependency", Some(backend.with_value(backend.value.info().title))));
    facts
        .into_iter()
        .chain(dependencies)
        .filter_map(|(subject, fact)| {
            Some(RawFact { dir: package.dir.clone(), subject, fact: fact? })
        })
        .collect()
}

/// Replaces the detected start command, health URL and port in the directory of `service` with the
/// values from the contract.
fn override_with_contract(facts: &mut Vec<RawFact>, service: &DraftEntry) {
    let Some(dir) = TreePath::new(service.dir()) else { return };
    let Some(command) = service.fields["command"].as_str() else { return };
    let is_overridden = |raw: &RawFact| {
        raw.dir == dir
            && ["start", "port", "health"].contains(&raw.subject)
            && raw.fact.source != contract::PATH
    };
    facts.retain(|raw| !is_overridden(raw));
    let ready = &service.fields["ready"];
    for (subject, value) in [
        ("start", Some(command.to_owned())),
        ("health", scalar_text(&ready["url"])),
        ("port", scalar_text(&ready["port"])),
    ] {
        if let Some(value) = value {
            let fact = Fact::new(value, contract::PATH);
            facts.push(RawFact { dir: dir.clone(), subject, fact });
        }
    }
}
