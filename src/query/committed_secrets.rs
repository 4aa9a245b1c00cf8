//! Collects the secrets of file versions from git, which this clone may never have had.

use crate::format::Document;
use crate::project::{Project, Selection};
use crate::secret::Secrets;
use crate::store::State;
use crate::value::Content;

/// Adds the secrets of `documents`, which belong together and so may refer to each other.
pub fn collect_committed_secrets<'a>(
    project: &Project,
    selection: &Selection,
    documents: impl IntoIterator<Item = &'a Document>,
    secrets: &mut Secrets,
) {
    let mut layers = State::default();
    for document in documents {
        if document.decryption_error.is_some() {
            secrets.collect_from_entries(&project.classifier, document.readable_entries());
            continue;
        }
        secrets.collect_from_document(&project.classifier, document);
        let format = document.format();
        if format.defines_variables()
            && !format.has_envelope()
            && document.text.expose().contains('$')
        {
            // Anyone may have written a commit, so its references must not make git env read a file.
            let text = document.text.expose().replace("$file:", "file:");
            layers.set_content(&document.path, Content::new(text));
        }
    }
    project.notes.muted(|| project.collect_secrets(selection, secrets, &[&layers]));
}
