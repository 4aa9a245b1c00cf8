//! Works out what a project is from its files. It only reads: nothing here runs a command.
//!
//! Every conclusion carries its source. A file that cannot be read is a note, never a failure.
//! What comes out is the project's own text and may hold a secret, so it is redacted before it is
//! shown or written.

mod backends;
mod code;
mod compose;
mod languages;
mod manifest;
mod package;
mod pattern;
mod port;
mod start;
mod templates;
mod tree;
mod variables;

pub use backends::Backend;
pub use code::Read;
pub use compose::Container;
pub use manifest::scalar;
pub use package::{Package, ProjectKind};
pub use port::Port;
pub use templates::{EnvTemplate, is_placeholder, templates};
pub use tree::Tree;
pub use variables::Variable;

use crate::error::Result;
use crate::workspace::{Progress, Workspace};

/// A conclusion, and where it comes from: a file, a file and line, or a few words.
#[derive(Clone, Debug)]
pub struct Fact<T = String> {
    pub value: T,
    pub source: String,
}

impl<T> Fact<T> {
    pub fn new(value: impl Into<T>, source: impl ToString) -> Self {
        Self { value: value.into(), source: source.to_string() }
    }

    pub fn with<U>(&self, value: impl Into<U>) -> Fact<U> {
        Fact::new(value, &self.source)
    }
}

pub struct Project {
    /// The root's first, if it is one.
    pub packages: Vec<Package>,
    pub containers: Vec<Container>,
    pub templates: Vec<EnvTemplate>,
    pub variables: Vec<Variable>,
}

pub fn project(workspace: &Workspace, progress: &mut dyn Progress) -> Result<Project> {
    let tree = Tree::list(workspace)?;
    let counter = &mut |done, total| progress.count("reading the code", done, total);
    let (code, containers) = (code::read(&tree, counter), compose::containers(&tree));
    let templates = templates(workspace, &workspace.repo().env_files()?);
    let packages = package::all(&tree, &code, &containers);
    let variables = variables::gather(workspace, &code.reads, &containers, &templates, &packages);
    Ok(Project { packages, containers, templates, variables })
}

/// Every place where the code reads a variable.
pub fn reads(tree: &Tree) -> Vec<Read> {
    code::read(tree, &mut |_, _| {}).reads
}

impl Project {
    /// The variable that says where `backend` is: one that the project has, or else the usual one.
    pub fn address_of(&self, backend: Backend) -> (&'static str, bool) {
        let names = backend.traits().variables;
        let known =
            names.iter().find(|name| self.variables.iter().any(|variable| variable.name == **name));
        (known.unwrap_or(&names[0]), known.is_some())
    }
}
