//! Runs all the detection steps, and collects their results.

use super::backends::Backend;
use super::code::{self, VariableRead};
use super::compose_projects::{self, ComposeSource};
use super::container_roles::assign_roles;
use super::containers::Container;
use super::declared::Declarations;
use super::env_values::EnvValues;
use super::files::ProjectFiles;
use super::find_packages::find_packages;
use super::package::Package;
use super::schemas::varlock_schemas;
use super::templates::{EnvTemplate, load_templates};
use super::variables::{self, Variable};
use crate::error::Result;
use crate::project::{Progress, Project, Selection};

/// Everything that detection found in a work tree.
pub struct DetectedProject {
    /// If the root of the work tree is a package, it comes first.
    pub packages: Vec<Package>,
    pub containers: Vec<Container>,
    pub templates: Vec<EnvTemplate>,
    pub values: EnvValues,
    pub variables: Vec<Variable>,
}

/// Detects the packages, containers, templates and variables of the project.
pub fn project(
    project: &Project,
    compose: ComposeSource,
    progress: &mut dyn Progress,
) -> Result<DetectedProject> {
    let files = ProjectFiles::list(project)?;
    let report_progress = &mut |done, total| progress.count("reading the code", done, total);
    let mut code = code::analyze(&files, report_progress);
    let mut containers = compose_projects::containers(&files, compose);
    let templates = load_templates(project, &project.repo().env_files()?);
    let mut packages = find_packages(&files, &code, &containers);
    let dirs = packages.iter().map(|it| &it.dir).chain(containers.iter().map(|it| &it.dir));
    let values = EnvValues::load(project, &templates, dirs);
    assign_roles(&mut containers, &mut packages, &values, &code.reads);
    code.add_schemas(varlock_schemas(&files));
    let declarations = Declarations {
        project,
        files: &files,
        state: &project.load_all_files(&Selection::root(), &[])?,
        templates: &templates,
        packages: &packages,
        containers: &containers,
    };
    let declared = declarations.combine(&code.schemas);
    let variables =
        variables::collect_variables(project, &code.reads, declared, &templates, &packages);
    Ok(DetectedProject { packages, containers, templates, values, variables })
}

/// Finds every place where the source code reads an environment variable.
pub fn variable_reads(files: &ProjectFiles) -> Vec<VariableRead> {
    code::analyze(files, &mut |_, _| {}).reads
}

/// The variable that holds the address of a database or message broker.
pub struct AddressVariable {
    pub name: &'static str,
    /// Whether the project has this variable. If not, `name` is the most common name.
    pub is_in_project: bool,
}

impl DetectedProject {
    /// Looks for one of the usual variables for the address of `backend` in the project.
    pub fn address_variable(&self, backend: Backend) -> AddressVariable {
        let names = backend.info().variables;
        let known =
            names.iter().find(|name| self.variables.iter().any(|variable| variable.name == **name));
        AddressVariable { name: known.unwrap_or(&names[0]), is_in_project: known.is_some() }
    }
}
