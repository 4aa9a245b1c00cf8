//! `run --as-file`: gives a command the path of a private file in place of a value.

use std::collections::BTreeSet;
use std::env;
use std::io;
use std::path::{Path, PathBuf};

use super::environment::ResolvedEnvironment;
use crate::crypto::random_id;
use crate::diagnostic::RunHint;
use crate::error::{Error, Kind, Result};
use crate::fs::{PrivateDirectory, real_path};
use crate::process::{GuardedDirectory, Program};
use crate::project::Project;
use crate::value::Value;

/// Writes the values of `names` to files, and puts the paths into the variables of `program`.
pub(super) fn pass_as_files(
    project: &Project,
    environment: &ResolvedEnvironment,
    names: &[String],
    program: &mut Program,
) -> Result<Option<GuardedDirectory>> {
    if names.is_empty() {
        return Ok(None);
    }
    let mut values = Vec::new();
    for name in BTreeSet::from_iter(names) {
        values.push((name, value_of(project, environment, name)?));
    }
    let mut last_error = io::Error::other("each temporary directory is inside the project");
    for parent in places(&project.repo().root) {
        match write_files(&parent, &random_id::<16>()?, &values, program) {
            Ok(directory) => return Ok(Some(directory)),
            Err(cause) => last_error = cause,
        }
    }
    let message = format!("cannot write the files of --as-file: {last_error}");
    Err(Error::new(Kind::Io, message).hint(RunHint::SetRuntimeDirectory))
}

fn value_of(project: &Project, environment: &ResolvedEnvironment, name: &str) -> Result<Value> {
    let definition = environment.resolved.get(name);
    let value = match definition {
        Some(definition) if definition.failure.is_some() => None,
        Some(definition) => definition.value.as_ref(),
        None => project.inherited.get(name),
    };
    if let Some(value) = value {
        return Ok(value.clone());
    }
    let redactor = project.redactor(&environment.secrets(project))?;
    if let Some(error) = definition.and_then(|definition| definition.error(&redactor)) {
        return Err(error);
    }
    let message = format!("--as-file: {} is not set", redactor.name(&Value::new(name)));
    let names = environment.resolved.by_name.keys().map(String::as_str);
    Err(Error::new(Kind::UnknownKey, message).suggest(name, names))
}

/// The directories to try, with those in memory first. None is inside the work tree at `root`,
/// unless that is `/`.
fn places(root: &Path) -> impl Iterator<Item = PathBuf> {
    let runtime = env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from);
    let all = runtime.into_iter().chain(["/dev/shm".into(), env::temp_dir(), "/tmp".into()]);
    all.filter(|path| path.is_absolute())
        .map(|path| real_path(&path))
        .filter(|path| path.to_str().is_some())
        .filter(move |path| root.parent().is_none() || !path.starts_with(root))
}

fn write_files(
    parent: &Path,
    random_id: &str,
    values: &[(&String, Value)],
    program: &mut Program,
) -> io::Result<GuardedDirectory> {
    // The guard starts before any secret is written.
    let guarded = GuardedDirectory::new(PrivateDirectory::create(parent, random_id)?)?;
    for (index, (name, value)) in values.iter().enumerate() {
        // The number keeps `a` and `A` apart on a file system that ignores case.
        let plain = name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(64);
        let file_name = format!("{}-{}", index + 1, String::from_iter(plain));
        let path = guarded.directory.write(&file_name, value.expose().as_bytes())?;
        program.variables.insert((*name).clone(), Some(Value::new(path.to_string_lossy())));
    }
    Ok(guarded)
}
