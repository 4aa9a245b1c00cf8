//! Collects the project's variables from templates, source code and declarations.

use std::collections::{BTreeMap, BTreeSet};

use super::code::VariableRead;
use super::declared::Declared;
use super::files::is_test_or_tooling;
use super::package::Package;
use super::templates::EnvTemplate;
use crate::fs::TreePath;
use crate::project::Project;
use crate::value::Value;

/// An environment variable that a template, the source code, a schema or a Compose file mentions.
pub struct Variable {
    pub name: String,
    /// Where the variable was first found.
    pub source: String,
    /// What a schema or the Compose file says about it. Nothing else makes a variable required.
    pub declared: Declared,
    /// The directories of the packages whose code or template mentions the variable.
    pub known_in: BTreeSet<TreePath>,
    pub is_secret: bool,
    /// The default value in the source code.
    pub default: Option<Value>,
    /// The value in the template.
    pub example: Option<Value>,
    /// The description in the schema, or else the comment in the template.
    pub description: Option<Value>,
}

impl Variable {
    pub fn is_required(&self) -> bool {
        !self.declared.required_in.is_empty()
    }
}

/// Returns the variables in the order of their names.
pub(super) fn collect_variables(
    project: &Project,
    reads: &[VariableRead],
    declarations: BTreeMap<String, Declared>,
    templates: &[EnvTemplate],
    packages: &[Package],
) -> Vec<Variable> {
    let mut collector = Collector { project, variables: BTreeMap::new() };
    for template in templates {
        if matches!(template.target.file_name(), ".env" | ".env.local") {
            collector.add_template(template);
        }
    }
    for (name, declared) in declarations {
        let variable = collector.variable(&name, || declared.source.clone());
        variable.description = declared.description.clone().or(variable.description.take());
        variable.declared = declared;
    }
    collector.add_reads(reads, packages);
    let mut variables: Vec<_> = collector.variables.into_values().collect();
    for variable in &mut variables {
        // The value can show that a name which looks secret holds only a lifetime or a region.
        if let Some(value) = variable.example.as_ref().or(variable.default.as_ref())
            && !value.expose().is_empty()
        {
            variable.is_secret = !project.classifier.secrets_in(&variable.name, value).is_empty();
        }
        variable.is_secret |= variable.declared.is_secret;
    }
    variables
}

struct Collector<'a> {
    project: &'a Project,
    variables: BTreeMap<String, Variable>,
}

impl Collector<'_> {
    /// The variable `name`, which is created if it is new. `source` says where it was found.
    fn variable(&mut self, name: &str, source: impl FnOnce() -> String) -> &mut Variable {
        let project = self.project;
        self.variables.entry(name.to_owned()).or_insert_with(|| Variable {
            name: name.to_owned(),
            source: source(),
            declared: Declared::default(),
            known_in: BTreeSet::new(),
            is_secret: project.classifier.expects_secret(name),
            default: None,
            example: None,
            description: None,
        })
    }

    fn add_template(&mut self, template: &EnvTemplate) {
        for entry in template.entries() {
            let source = || format!("{}:{}", template.path(), entry.line);
            let variable = self.variable(&entry.key, source);
            let value = template.document.unexpanded_value(entry);
            variable.known_in.insert(template.target.parent());
            if variable.example.is_none() && !value.expose().is_empty() {
                variable.example = Some(value);
            }
            if variable.description.is_none() {
                variable.description = template.description(entry);
            }
        }
    }

    fn add_reads(&mut self, reads: &[VariableRead], packages: &[Package]) {
        let package_at: BTreeMap<_, _> = packages.iter().map(|it| (&it.dir, it)).collect();
        for read in reads {
            if !self.project.classifier.is_plain_name(&read.name) {
                continue;
            }
            let ancestors = read.file.parent().ancestors();
            let package = ancestors.iter().rev().find_map(|dir| package_at.get(dir));
            let variable = self.variable(&read.name, || format!("{}:{}", read.file, read.line));
            if variable.default.is_none() {
                variable.default = read.default.clone();
            }
            variable.known_in.insert(package.map(|it| it.dir.clone()).unwrap_or_default());

            // A limit on the value holds in every directory, and another app may accept more.
            let declared = &mut variable.declared;
            if !is_test_or_tooling(&read.file)
                && package.is_some_and(|package| {
                    package.start.is_some() && !declared.declared_in.contains(&package.dir)
                })
            {
                declared.values = None;
            }
        }
    }
}
