//! The project's own secrets, present and past, less those that are nobody's secret.

use std::collections::HashSet;
use std::ops::Range;

use crate::error::Result;
use crate::format::Document;
use crate::git::Objects;
use crate::layers::is_template;
use crate::secret::{Classifier, Finder, Secrets, Strength, strength};
use crate::store::State;
use crate::value::{Content, Value};
use crate::workspace::Workspace;

pub struct OwnSecrets<'a> {
    classifier: &'a Classifier,
    finder: Finder,
    /// What a committed env file or template holds: defaults that every clone has.
    public: HashSet<Value>,
}

impl<'a> OwnSecrets<'a> {
    /// Decrypts nothing: past secrets come from the index of keyed hashes.
    pub fn load(workspace: &'a Workspace, objects: &mut Objects) -> Result<Self> {
        let found = workspace.repo().env_files()?;
        let mut state = State::default();
        workspace.read_all_into(&mut state, &found)?;
        for error in state.problems() {
            workspace.notes.note(format!("{error}; its newest secrets may go unnoticed"));
        }
        let mut index = workspace.store.past_secrets()?;
        index.add(&workspace.secrets(&[&state]));

        let mut committed = Secrets::default();
        for path in found.iter().filter(|path| is_template(path) || state.content(path).is_some()) {
            let blob = objects.read(&format!("HEAD:{path}"))?;
            if let Some(document) =
                blob.and_then(|blob| Document::parse(path, &Content::new(blob.bytes)).ok())
            {
                committed.learn_document(&workspace.classifier, &document);
            }
        }
        let public = committed.iter().map(|secret| secret.value.clone()).collect();
        Ok(Self { classifier: &workspace.classifier, finder: index.into_finder(), public })
    }

    pub fn find(&self, text: &[u8]) -> Vec<(Range<usize>, &str)> {
        let mut found = self.finder.find(text);
        found.retain(|(range, name)| {
            let value = Value::new(String::from_utf8_lossy(&text[range.clone()]));
            strength(value.expose().as_bytes()) == Strength::Distinct
                && !self.public.contains(&value)
                && !is_placeholder(value.expose())
                && !self.classifier.is_cleared(name)
                && !self.classifier.is_identifier(name, &value)
        });
        found
    }
}

/// `your-api-key-here` or `<token>`, as copied from a template and never filled in.
fn is_placeholder(text: &str) -> bool {
    const WORDS: &[&str] = &[
        "change",
        "changeme",
        "dummy",
        "example",
        "here",
        "placeholder",
        "replace",
        "todo",
        "your",
    ];
    let lower = text.to_ascii_lowercase();
    let mut words = lower.split(|c: char| !c.is_ascii_alphanumeric());
    let is_filler =
        |word: &str| WORDS.contains(&word) || word.len() >= 3 && word.bytes().all(|b| b == b'x');
    let only_words = !text.contains(|c: char| c.is_ascii_digit());
    only_words && words.any(is_filler) || text.starts_with('<') && text.ends_with('>')
}
