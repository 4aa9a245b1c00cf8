//! The project's variables, from its templates and its code together.

use std::collections::{BTreeMap, BTreeSet};

use super::code::{Read, Reliance};
use super::{Container, EnvTemplate, Package, is_placeholder};
use crate::fs::TreePath;
use crate::value::Value;
use crate::workspace::Workspace;

pub struct Variable {
    pub name: String,
    pub source: String,
    /// The packages that cannot do without it.
    pub required_in: BTreeSet<TreePath>,
    /// Those whose code or template has it.
    pub known_in: BTreeSet<TreePath>,
    pub is_secret: bool,
    /// What the code falls back on.
    pub default: Option<Value>,
    /// What the template has.
    pub example: Option<Value>,
    pub description: Option<Value>,
}

pub(super) fn gather(
    workspace: &Workspace,
    reads: &[Read],
    containers: &[Container],
    templates: &[EnvTemplate],
    packages: &[Package],
) -> Vec<Variable> {
    let dirs: BTreeSet<_> = packages.iter().map(|package| &package.dir).collect();
    let owner = |file: &TreePath| {
        file.folder().descent().into_iter().rfind(|dir| dirs.contains(dir)).unwrap_or_default()
    };
    let mut all =
        BTreeMap::<String, (Variable, BTreeMap<TreePath, Reliance>, BTreeSet<TreePath>)>::new();
    let new = |name: &str, source: String| {
        let is_secret = workspace.classifier.wants_secret(name);
        let variable = Variable {
            name: name.to_owned(),
            source,
            required_in: BTreeSet::new(),
            known_in: BTreeSet::new(),
            is_secret,
            default: None,
            example: None,
            description: None,
        };
        (variable, BTreeMap::new(), BTreeSet::new())
    };
    for template in
        templates.iter().filter(|template| matches!(template.target.name(), ".env" | ".env.local"))
    {
        for entry in template.entries() {
            let (variable, _, blank_in) = all
                .entry(entry.key.clone())
                .or_insert_with(|| new(&entry.key, format!("{}:{}", template.path(), entry.line)));
            let (value, comment) = (template.document.written(entry), template.comment(entry));
            let is_optional = comment
                .as_ref()
                .is_some_and(|comment| comment.expose().to_lowercase().contains("optional"));
            let is_blank =
                value.expose().is_empty() || variable.is_secret && is_placeholder(&value);
            blank_in.extend((is_blank && !is_optional).then(|| template.target.folder()));
            variable.known_in.insert(template.target.folder());
            variable.example =
                variable.example.take().or(Some(value).filter(|value| !value.expose().is_empty()));
            variable.description = variable.description.take().or(comment);
        }
    }
    for read in reads.iter().filter(|read| workspace.classifier.is_plain_name(&read.name)) {
        let (variable, reliances, _) = all
            .entry(read.name.clone())
            .or_insert_with(|| new(&read.name, format!("{}:{}", read.file, read.line)));
        variable.default = variable.default.take().or(read.default.clone());
        variable.known_in.insert(owner(&read.file));
        let is_aside = super::tree::is_aside(&read.file)
            || packages
                .iter()
                .any(|package| package.has_members && package.dir == owner(&read.file));
        let reliance = if is_aside {
            None
        } else {
            Some(reliances.entry(owner(&read.file)).or_insert(read.reliance))
        };
        reliance.into_iter().for_each(|reliance| *reliance = read.reliance.max(*reliance));
    }
    for container in containers {
        for name in &container.demands {
            let (_, reliances, _) =
                all.entry(name.clone()).or_insert_with(|| new(name, container.source.clone()));
            reliances.insert(container.file.folder(), Reliance::Vital);
        }
    }
    let conclude = |(mut variable, reliances, blank_in): (
        Variable,
        BTreeMap<TreePath, Reliance>,
        BTreeSet<TreePath>,
    )| {
        // A lifetime or a region under a secret name shows by its value what it is.
        if let Some(value) = variable
            .example
            .as_ref()
            .or(variable.default.as_ref())
            .filter(|value| !value.expose().is_empty())
        {
            variable.is_secret = !workspace.classifier.secrets_in(&variable.name, value).is_empty();
        }
        let is_optional = variable
            .description
            .as_ref()
            .is_some_and(|text| text.expose().to_lowercase().contains("optional"));
        let is_weighty =
            variable.is_secret || variable.name.ends_with("_URL") || !blank_in.is_empty();
        let needs = |reliance: &Reliance| match reliance {
            Reliance::Vital => true,
            Reliance::Optional => false,
            Reliance::Assumed => !is_optional,
            Reliance::Nullable => !is_optional && is_weighty,
        };
        variable.required_in = match reliances.is_empty() {
            // Templates list many blanks for features that are off, and a wrong rule stops `run`.
            true if variable.is_secret && reads.is_empty() => blank_in.clone(),
            true => BTreeSet::new(),
            false => reliances
                .into_iter()
                .filter(|(_, reliance)| needs(reliance))
                .map(|(dir, _)| dir)
                .collect(),
        };
        variable
    };
    all.into_values().map(conclude).collect()
}
