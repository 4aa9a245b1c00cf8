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
    /// All that the files hold now, also those too weak to report.
    pub present: Secrets,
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
        let mut index = workspace.store.past_secrets()?.without_inherited();
        let present = workspace.secrets(&[&state]);
        index.add(&present);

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
        Ok(Self { classifier: &workspace.classifier, present, finder: index.into_finder(), public })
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
    const OPENINGS: &[&str] =
        &["change", "changeme", "dummy", "example", "placeholder", "replace", "todo", "your"];
    let lower = text.to_ascii_lowercase();
    let words: Vec<_> = lower.split(['-', '_', ' ']).collect();
    let is_phrase = (text == lower || text == text.to_ascii_uppercase())
        && words.iter().all(|word| word.bytes().all(|b| b.is_ascii_lowercase()));
    let says_so = matches!(words[..], [first, ..] if OPENINGS.contains(&first))
        || matches!(words[..], [.., last] if last == "here" || last.starts_with("xxx"));
    is_phrase && says_so || text.starts_with('<') && text.ends_with('>')
}
