//! The part of a launch that came from secret managers, from dotenvx and sops, and from named pipes.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::format::FileVariable;
use crate::fs::TreePath;
use crate::value::{Value, sealed};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FetchedValues {
    /// What the launch's values were computed from. A later launch uses these answers again, so
    /// comparing the two runs no program.
    pub answers: KeptAnswers,
    /// The answers of the launch that a change replaced with this one. They are needed if that
    /// change is killed and rolled back.
    pub replaced: KeptAnswers,
    /// The variables whose value another program supplies, each with the secrets in that value,
    /// and in the value that the shell has for it.
    #[serde(with = "sealed")]
    pub variables: BTreeMap<String, Vec<Value>>,
    /// The variables that must still be fetched.
    pub missing: BTreeSet<String>,
    /// The layers that must still be read to learn their variables.
    #[serde(default)]
    pub unread_layers: BTreeSet<TreePath>,
}

/// What the other programs have answered.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct KeptAnswers {
    pub references: Vec<KeptReference>,
    pub files: Vec<KeptFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeptReference {
    #[serde(with = "sealed")]
    pub text: Value,
    /// The directory from which a relative path in the reference starts.
    pub directory: TreePath,
    #[serde(with = "sealed")]
    pub secret: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeptFile {
    pub path: TreePath,
    /// A hash of the encrypted content. `None` for a named pipe.
    pub hash: Option<String>,
    pub values: Vec<FileVariable>,
}

impl FetchedValues {
    /// Whether the launch has nothing to do with other programs' values.
    pub fn is_unused(&self) -> bool {
        self.is_complete() && self.answers.is_empty() && self.replaced.is_empty()
    }

    /// Whether nothing is left to fetch. Only then can the launch be started.
    pub fn is_complete(&self) -> bool {
        self.missing.is_empty() && self.unread_layers.is_empty()
    }
}

impl KeptAnswers {
    pub fn is_empty(&self) -> bool {
        self.references.is_empty() && self.files.is_empty()
    }

    /// Adds the answers of `other`, except where there is an answer already.
    pub fn add(&mut self, other: &Self) {
        let known: BTreeSet<_> =
            self.references.iter().map(|it| (it.text.clone(), it.directory.clone())).collect();
        let is_new =
            |it: &&KeptReference| !known.contains(&(it.text.clone(), it.directory.clone()));
        self.references.extend(other.references.iter().filter(is_new).cloned());
        for file in &other.files {
            if !self.files.iter().any(|own| own.path == file.path && own.hash == file.hash) {
                self.files.push(file.clone());
            }
        }
    }
}
