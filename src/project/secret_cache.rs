//! Caches the secrets of each parsed file, so that a large file is classified only once.

use std::cell::RefCell;
use std::rc::Rc;

use crate::format::Document;
use crate::secret::{Classifier, Secrets};

/// `log` reads thousands of file versions, so only this many of the last parsed files are kept.
const CAPACITY: usize = 256;

/// The cached files, in the order in which they were added.
#[derive(Default)]
pub struct SecretCache(RefCell<Vec<CachedFile>>);

struct CachedFile {
    document: Rc<Document>,
    secrets: Secrets,
}

impl SecretCache {
    /// Adds the secrets of `document` to `secrets`.
    pub fn collect(&self, classifier: &Classifier, document: &Rc<Document>, secrets: &mut Secrets) {
        let mut cache = self.0.borrow_mut();
        if let Some(cached) = cache.iter().find(|cached| Rc::ptr_eq(&cached.document, document)) {
            secrets.add(&cached.secrets);
            return;
        }
        let mut found = Secrets::default();
        // If `secrets` already has the secrets of another version of this file, only the entries
        // that differ need to be classified.
        if let Some(other) = cache.iter().rfind(|cached| cached.document.path == document.path)
            && secrets.includes(&other.secrets)
        {
            let [_, differing] = other.document.trim_common_entries(document);
            found.collect_from_entries(classifier, differing.iter().chain(&document.shadowed));
            found.collect_other_readings(classifier, document);
            secrets.add(&found);
            return;
        }
        found.collect_from_document(classifier, document);
        secrets.add(&found);
        if cache.len() == CAPACITY {
            cache.remove(0);
        }
        cache.push(CachedFile { document: Rc::clone(document), secrets: found });
    }
}
