//! Answers a batch of requests, each from the source that has its value.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use super::dynamic::DynamicValues;
use super::files::ReferencedFiles;
use super::follow::ReferenceFollower;
use super::request::{Answer, Answers, Request};
use super::target::FileTarget;
use crate::error::Result;
use crate::format::Dynamic;
use crate::fs::TreePath;
use crate::secret::Classifier;
use crate::store::{State, Store};
use crate::value::Value;

/// Fetches values from outside the layers. It caches them for the duration of one command.
pub struct Sources {
    store: Rc<Store>,
    classifier: Classifier,
    dynamic: DynamicValues,
    files: ReferencedFiles,
}

impl Sources {
    pub fn new(store: Rc<Store>, classifier: Classifier) -> Self {
        Self {
            dynamic: DynamicValues::new(store.repo.clone()),
            files: ReferencedFiles::new(Rc::clone(&store)),
            store,
            classifier,
        }
    }

    /// Answers each request. If `state` has a referenced file, that version is used instead of the
    /// file on disk, so that the answers include planned changes.
    pub fn fetch(&self, requests: BTreeSet<Request>, state: &State) -> Answers {
        let with_answer = |request| {
            let answer = self.answer(&request, state);
            (request, answer)
        };
        requests.into_iter().map(with_answer).collect()
    }

    fn answer(&self, request: &Request, state: &State) -> Result<Answer> {
        match request {
            Request::Dynamic(dynamic) => {
                Ok(Answer { value: self.dynamic_value(*dynamic)?, is_secret: false })
            }
            Request::File { referring_file, target, is_declared_public: false } => Ok(Answer {
                value: self.file_value(referring_file, target, state)?,
                is_secret: true,
            }),
            Request::File { referring_file, target, is_declared_public: true } => {
                let mut follower = self.follower(state).detecting_secrets();
                let value =
                    follower.follow(&referring_file.to_path(&self.store.repo.root), target)?;
                Ok(Answer { value, is_secret: follower.found_secret })
            }
        }
    }

    /// The value of a built-in reference, such as `${git:commit}`.
    pub fn dynamic_value(&self, dynamic: Dynamic) -> Result<Value> {
        self.dynamic.get(dynamic)
    }

    /// The value of `$file:TARGET`, written in `referring_file`.
    pub fn file_value(
        &self,
        referring_file: &TreePath,
        target: &Value,
        state: &State,
    ) -> Result<Value> {
        self.follower(state).follow(&referring_file.to_path(&self.store.repo.root), target)
    }

    /// Fails if `$file:TARGET` must not be followed from `referring_file`. Call this before copying
    /// the reference: in an untracked file, it would be followed without the user's consent.
    pub fn check_reference_can_be_copied(
        &self,
        referring_file: &TreePath,
        target: &Value,
    ) -> Result<()> {
        let referring_file = referring_file.to_path(&self.store.repo.root);
        self.files.check_may_read(&referring_file, &FileTarget::parse(&referring_file, target))
    }

    /// The files that the answers so far depend on.
    pub fn used_paths(&self) -> Vec<PathBuf> {
        self.files.targets.borrow().iter().cloned().chain(self.dynamic.used_paths()).collect()
    }

    fn follower<'a>(&'a self, state: &'a State) -> ReferenceFollower<'a> {
        ReferenceFollower::new(&self.files, &self.dynamic, &self.classifier, state)
    }
}
