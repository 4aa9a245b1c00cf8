//! Collects the project's variables from templates, source code and Compose files, and decides
//! which variables are required.

use std::collections::{BTreeMap, BTreeSet};

use super::code::{Requirement, VariableRead};
use super::containers::Container;
use super::files::is_test_or_tooling;
use super::package::Package;
use super::templates::{EnvTemplate, is_placeholder};
use crate::fs::TreePath;
use crate::project::Project;
use crate::value::Value;

/// An environment variable that a template, the source code or a Compose file mentions.
pub struct Variable {
    pub name: String,
    /// Where the variable was first found.
    pub source: String,
    /// The directories of the packages that require the variable.
    pub required_in: BTreeSet<TreePath>,
    /// The directories of the packages whose code or template mentions the variable.
    pub known_in: BTreeSet<TreePath>,
    pub is_secret: bool,
    /// The default value in the source code.
    pub default: Option<Value>,
    /// The value in the template.
    pub example: Option<Value>,
    /// The comment in the template.
    pub description: Option<Value>,
}

/// Returns the variables in the order of their names.
pub(super) fn collect_variables(
    project: &Project,
    reads: &[VariableRead],
    containers: &[Container],
    templates: &[EnvTemplate],
    packages: &[Package],
) -> Vec<Variable> {
    let mut collector = Collector { project, usages: BTreeMap::new() };
    for template in templates {
        if matches!(template.target.file_name(), ".env" | ".env.local") {
            collector.add_template(template);
        }
    }
    collector.add_reads(reads, packages);
    for container in containers {
        for name in &container.required_variables {
            let usage = collector.usage(name, || container.source.clone());
            usage.requirements.insert(container.dir.clone(), Requirement::Required);
        }
    }
    let code_reads_variables = !reads.is_empty();
    collector
        .usages
        .into_values()
        .map(|usage| usage.into_variable(project, code_reads_variables))
        .collect()
}

/// What has been found so far about one variable.
struct Usage {
    variable: Variable,
    /// How strictly each package requires the variable, by the package's directory.
    requirements: BTreeMap<TreePath, Requirement>,
    /// The directories whose template leaves the value for the user to fill in.
    blank_in: BTreeSet<TreePath>,
}

struct Collector<'a> {
    project: &'a Project,
    /// By variable name.
    usages: BTreeMap<String, Usage>,
}

impl Collector<'_> {
    /// The `Usage` of the variable `name`, which is created if the variable is new. `source` says
    /// where a new variable was found.
    fn usage(&mut self, name: &str, source: impl FnOnce() -> String) -> &mut Usage {
        let project = self.project;
        self.usages.entry(name.to_owned()).or_insert_with(|| Usage {
            variable: Variable {
                name: name.to_owned(),
                source: source(),
                required_in: BTreeSet::new(),
                known_in: BTreeSet::new(),
                is_secret: project.classifier.expects_secret(name),
                default: None,
                example: None,
                description: None,
            },
            requirements: BTreeMap::new(),
            blank_in: BTreeSet::new(),
        })
    }

    fn add_template(&mut self, template: &EnvTemplate) {
        for entry in template.entries() {
            let usage = self.usage(&entry.key, || format!("{}:{}", template.path(), entry.line));
            let variable = &mut usage.variable;
            let value = template.document.unexpanded_value(entry);
            let comment = template.comment(entry);
            let is_blank =
                value.expose().is_empty() || (variable.is_secret && is_placeholder(&value));
            if is_blank && !says_optional(comment.as_ref()) {
                usage.blank_in.insert(template.target.parent());
            }
            variable.known_in.insert(template.target.parent());
            if variable.example.is_none() && !value.expose().is_empty() {
                variable.example = Some(value);
            }
            if variable.description.is_none() {
                variable.description = comment;
            }
        }
    }

    fn add_reads(&mut self, reads: &[VariableRead], packages: &[Package]) {
        let package_dirs: BTreeSet<_> = packages.iter().map(|package| &package.dir).collect();
        for read in reads {
            if !self.project.classifier.is_plain_name(&read.name) {
                continue;
            }
            let ancestors = read.file.parent().ancestors();
            let package_dir =
                ancestors.into_iter().rfind(|dir| package_dirs.contains(dir)).unwrap_or_default();
            let usage = self.usage(&read.name, || format!("{}:{}", read.file, read.line));
            if usage.variable.default.is_none() {
                usage.variable.default = read.default.clone();
            }
            usage.variable.known_in.insert(package_dir.clone());

            // Tests, helper scripts and the root of a monorepo do not make a variable required.
            let is_in_monorepo_root =
                packages.iter().any(|package| package.has_members && package.dir == package_dir);
            if is_test_or_tooling(&read.file) || is_in_monorepo_root {
                continue;
            }
            let requirement = usage.requirements.entry(package_dir).or_insert(read.requirement);
            *requirement = read.requirement.max(*requirement);
        }
    }
}

impl Usage {
    /// Decides whether the variable is secret, and in which packages it is required.
    fn into_variable(self, project: &Project, code_reads_variables: bool) -> Variable {
        let Self { mut variable, requirements, blank_in } = self;
        // The value can show that a name which looks secret holds only a lifetime or a region.
        if let Some(value) = variable.example.as_ref().or(variable.default.as_ref())
            && !value.expose().is_empty()
        {
            variable.is_secret = !project.classifier.secrets_in(&variable.name, value).is_empty();
        }
        if requirements.is_empty() {
            // Templates have many blank values for features that are turned off, and a wrong rule
            // blocks `git env run`. So a blank counts only for a secret, and only if no read of any
            // variable was found in the code.
            if variable.is_secret && !code_reads_variables {
                variable.required_in = blank_in;
            }
            return variable;
        }
        let is_optional = says_optional(variable.description.as_ref());
        let is_important =
            variable.is_secret || variable.name.ends_with("_URL") || !blank_in.is_empty();
        for (package_dir, requirement) in requirements {
            let is_required = match requirement {
                Requirement::Required => true,
                Requirement::Optional => false,
                Requirement::Unchecked => !is_optional,
                Requirement::Nullable => !is_optional && is_important,
            };
            if is_required {
                variable.required_in.insert(package_dir);
            }
        }
        variable
    }
}

fn says_optional(comment: Option<&Value>) -> bool {
    comment.is_some_and(|comment| comment.expose().to_lowercase().contains("optional"))
}
