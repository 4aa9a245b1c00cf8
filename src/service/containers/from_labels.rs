//! Works out from a container's labels how to recreate it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::compose::{
    Budget, EngineContainer, Model, Sources, default_project_name, read_from_disk,
};
use crate::config::{ComposeOptions, ExternalCommands, Service, service_name_from};
use crate::fs::{self, TreePath};
use crate::project::Project;

/// The settings that recreate `container`, under a name that is not among `taken`.
pub fn undeclared_service(
    project: &Project,
    container: &EngineContainer,
    taken: &mut BTreeSet<String>,
) -> Service {
    let base = service_name_from(&container.service);
    let mut name = base.clone();
    let mut number = 1;
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("{base}-{number}");
    }
    let options = options_of(project, container);
    let [command, stop, status] = options.service_commands(&container.service);
    let mut service = Service {
        name,
        dir: container.directory.clone(),
        command,
        external: Some(ExternalCommands { restart: None, stop, status }),
        // With `--env-file`, the user has told Compose not to read `.env`.
        inject: options.env_files.is_empty(),
        is_discovered: false,
        ..Service::discovered()
    };
    service.leave_readiness_to_compose(false);
    service
}

/// The options that Compose was given, according to the labels of `container`, without those that
/// it would choose anyway.
fn options_of(project: &Project, container: &EngineContainer) -> ComposeOptions {
    let (root, dir) = (&project.repo().root, &container.directory);
    let written = |paths: &[PathBuf]| -> Vec<String> {
        let own_directory = project.store.compose_file_path("").with_file_name("");
        let relative = |path: &PathBuf| {
            // A file keeps its own name, because it can be a symlink.
            let real = fs::real_path(path.parent()?).join(path.file_name()?);
            Some(TreePath::new(real.strip_prefix(root).ok()?)?.relative_to(dir))
        };
        let paths = paths.iter().filter(|path| !path.starts_with(&own_directory));
        paths.map(|it| relative(it).unwrap_or_else(|| it.to_string_lossy().into())).collect()
    };
    let read = &|path: &_| read_from_disk(root, path);
    let sources = Sources { root, read, variables: &project.inherited, budget: &Budget::default() };
    let env_files = Some(written(&container.env_files)).filter(|files| *files != [".env"]);
    let mut options =
        ComposeOptions { env_files: env_files.unwrap_or_default(), ..ComposeOptions::default() };
    let mut model = Model::load(sources, dir, &options);
    let files = written(&container.compose_files);
    if !model.files.iter().map(|file| file.relative_to(dir)).eq(files.iter().cloned()) {
        options.files = files;
        model = Model::load(sources, dir, &options);
    }
    if model.directory != *dir || model.files.len() < options.files.len() {
        options.directory = Some(".".into());
    }
    let name = model.name.unwrap_or_else(|| default_project_name(&dir.to_path(root)));
    options.name = (name != container.project_name).then(|| container.project_name.clone());
    options
}
