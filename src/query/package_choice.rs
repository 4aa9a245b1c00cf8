//! Lets the user choose a package, with `-s` or by answering a question.

use std::collections::BTreeMap;

use crate::config::is_manifest;
use crate::detect::ProjectFiles;
use crate::diagnostic::QueryHint;
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::fs::TreePath;
use crate::project::{Package, Project, Selection, Unattended};
use crate::service;
use crate::store::State;

/// Asks which package is meant. Each front end that has a user to ask implements it.
pub trait PackageChooser {
    /// The index of the chosen one of `directories`. `None` if there is no answer.
    fn choose_package(&mut self, reason: &str, directories: &[String]) -> Option<usize>;
}

impl PackageChooser for Unattended {
    fn choose_package(&mut self, _: &str, _: &[String]) -> Option<usize> {
        None
    }
}

/// The directories to choose from, each with the service that runs in it.
pub(super) type Choices = BTreeMap<TreePath, Option<String>>;

pub(super) fn as_choices<'a>(packages: impl IntoIterator<Item = &'a Package>) -> Choices {
    let choice = |package: &Package| (package.directory().clone(), package.service.clone());
    packages.into_iter().map(choice).collect()
}

/// Why the user must choose.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Doubt {
    NewKey,
    SeveralPackages,
    OnlyForDeployment,
}

/// A key for which the user must choose a package.
pub(super) struct PackageQuestion<'a> {
    /// The command, such as `get`.
    pub command: &'static str,
    /// The key, in a form that is safe to print.
    pub key: &'a str,
    pub doubt: Doubt,
    pub choices: Choices,
}

impl PackageQuestion<'_> {
    /// Returns the chosen directory. Without an answer, fails with a hint that names the choices.
    pub fn ask(
        self,
        project: &Project,
        selection: &Selection,
        chooser: &mut dyn PackageChooser,
    ) -> Result<TreePath> {
        let Self { command, key, doubt, choices } = self;
        let directories: Vec<_> = choices.keys().map(TreePath::to_string).collect();
        let list = comma_list(&directories);
        let reason = match doubt {
            Doubt::NewKey => {
                format!("{key} is new, and no app is known to read a dotenv file in this directory")
            }
            Doubt::SeveralPackages => format!("{key} is in several packages: {list}"),
            Doubt::OnlyForDeployment => {
                format!("{key} is only in files that may be for deployment, in {list}")
            }
        };
        let answer = chooser.choose_package(&reason, &directories);
        if let Some(directory) = answer.and_then(|index| choices.keys().nth(index)) {
            return Ok(directory.clone());
        }
        let selectors = choices
            .iter()
            .map(|(directory, service)| project.package_selector(directory, service.as_deref()));
        Err(Error::new(Kind::Refused, reason).hint(QueryHint::ChoosePackage {
            command,
            key: key.to_owned(),
            selectors: selectors.collect(),
            environment: selection.named_environment(),
            reveals: project.caller.reveal,
            is_new: doubt == Doubt::NewKey,
        }))
    }
}

/// The directories below the selected one that have a manifest. They may have no dotenv file yet.
pub(super) fn manifest_directories(
    project: &Project,
    selection: &Selection,
) -> Result<Vec<TreePath>> {
    let files = ProjectFiles::list(project)?.paths;
    let manifests = files.iter().filter(|file| is_manifest(file.file_name()));
    let directories = manifests.map(TreePath::parent);
    Ok(directories.filter(|directory| project.can_have_package_in(selection, directory)).collect())
}

/// Narrows `selection` to what `-s` names: a service, or else the directory of a package.
pub fn select_package(
    project: &Project,
    selection: &Selection,
    name: Option<&str>,
) -> Result<Selection> {
    let (error, name) = match (service::select_service(project, selection, name), name) {
        (Err(error), Some(name)) if error.kind == Kind::UnknownService => (error, name),
        (selected, _) => return selected,
    };
    let env_files = project.repo().env_files()?;
    // The paths in results start at the root, so such a path is accepted too.
    for base in [selection, &selection.in_directory(TreePath::default())] {
        let Some(directory) = base.directory.join(name) else { continue };
        let packages = project.packages(base, &State::default(), &env_files);
        if packages.iter().any(|package| *package.directory() == directory)
            || manifest_directories(project, base)?.contains(&directory)
        {
            return Ok(selection.in_directory(directory));
        }
    }
    Err(error)
}
