//! Reads any bytes as each format, and then edits, merges, masks and scans what reads. The first
//! byte chooses the file's name.

#![no_main]
// The program has no library, so its lowest modules are compiled again, and most of each is not called.
#![allow(dead_code, unused_imports)]

#[path = "../src/config/mod.rs"]
mod config;
#[path = "../src/diagnostic/mod.rs"]
mod diagnostic;
#[path = "../src/display.rs"]
mod display;
#[path = "../src/error.rs"]
mod error;
#[path = "../src/format/mod.rs"]
mod format;
#[path = "../src/fs/mod.rs"]
mod fs;
#[path = "../src/secret/mod.rs"]
mod secret;
#[path = "../src/shell.rs"]
mod shell;
#[path = "../src/edit/unmask/mod.rs"]
mod unmask;
#[path = "../src/value.rs"]
mod value;

/// The real one is in `wording`, which needs the whole program.
impl serde::Serialize for diagnostic::Hint {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_unit()
    }
}

#[path = "../src/scan/detect"]
mod scan {
    mod assignment;
    mod cursor;
    pub mod detector;
    mod file_kind;
    mod harmless;
    mod kubernetes;
    mod kubernetes_values;
    mod letter_pairs;
    mod logins;
    mod mapping;
    mod named_secrets;
    mod nested_values;
    mod plausible;
    mod position;
    mod secret_name;
    mod stream;
    mod url_password;

    /// The real one needs git.
    mod read_options {
        pub type ReadOptions = ();
    }

    /// The real one reads a work tree.
    pub mod own {
        use super::file_kind::FileKind;
        use crate::secret::{Classifier, Match, Prefilter};

        pub struct OwnSecrets {
            pub prefilter: Prefilter,
        }

        impl OwnSecrets {
            pub fn should_report(&self, _: &Match, _: &[u8], _: FileKind, _: &Classifier) -> bool {
                true
            }
        }
    }
}

/// A run must repeat, and the real one would bring in age and the keychain.
mod crypto {
    pub fn random_bytes<const N: usize>() -> crate::error::Result<[u8; N]> {
        Ok([0; N])
    }
}

use format::{Document, EditOp, Envelope, Loader, RowChanges, Template, Type};
use scan::detector::Detector;
use secret::{Classifier, Finder, Flow, PastSecrets, Prefilter, Redactor, Secrets, StreamMask};
use value::{Content, Value};

#[rustfmt::skip]
const FILES: [&str; 16] = [
    ".env", "a.json", "a.yaml", "a.toml", ".env.encrypted", ".git-env.toml", "a.py", "a.xml", "a.md",
    ".netrc", ".pgpass", "a.sh", "a.properties", "a.ini", "php.ini", "setup.cfg",
];

thread_local! {
    static DETECTOR: Detector = {
        let finder = Finder::new(&PastSecrets::default(), &Secrets::default());
        let prefilter = Prefilter::new(finder);
        Detector::new(Classifier::default(), scan::own::OwnSecrets { prefilter })
    };
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((choice, bytes)) = input.split_first() else { return };
    let path = fs::TreePath::new(FILES[usize::from(*choice) % FILES.len()]).unwrap();
    let (content, text) = (Content::new(bytes.to_vec()), String::from_utf8_lossy(bytes));
    DETECTOR.with(|detector| detector.read_whole(path.as_str(), bytes));
    _ = Template::parse(&text).expand(&mut |name| Ok(Some(Value::new(name))));
    _ = (format::Path::parse(&text), format::split_assignment(&text));
    if path.as_str() == config::SETTINGS_FILE {
        _ = config::Config::parse("/".as_ref(), &text);
    }
    if let Ok(Some(envelope)) = Envelope::parse(&path, &content) {
        _ = envelope.edited("0", &RowChanges::new(), &[("NEW".into(), Some("x".into()))].into());
    }
    let (redactor, whole) = (Redactor::by_shape(), Value::new(&text));
    _ = (redactor.text(&whole), redactor.with_references(None, &whole, "A"));

    let Ok(document) = Document::parse(&path, &content) else { return };
    assert!(document.content().unwrap().expose() == bytes, "it does not write back as it was read");
    edit(&document);
    mask(&document, bytes);
});

fn edit(document: &Document) {
    let hostile = || Value::new("a 'b' #\"c\"\n$d");
    let mut others = Vec::new();
    for key in document.entries.iter().take(2).map(|entry| &*entry.key).chain(["NEW"]) {
        let edits = [
            EditOp::Unset,
            EditOp::Literal(hostile()),
            EditOp::Typed(Type::Json, Value::new("[1]")),
        ];
        let edits = &edits[..2 + usize::from(document.format().has_typed_values())];
        others.extend(
            edits.iter().filter_map(|edit| document.edit_if_different(key, edit).ok().flatten()),
        );
    }
    for [ours, theirs] in others.array_windows() {
        _ = (ours.with_change(document, theirs), ours.without_change(theirs, document));
    }
    if document.format().defines_variables() {
        for loader in Loader::ALL.into_iter().chain([Loader::Vite8]) {
            document.entries.iter().for_each(|entry| _ = loader.read(document, entry));
        }
    }
}

fn mask(document: &Document, bytes: &[u8]) {
    let (classifier, past, mut secrets) =
        (Classifier::default(), PastSecrets::default(), Secrets::default());
    secrets.collect_from_document(&classifier, document);
    let mut stream = StreamMask::new(&classifier, &secrets, &past);
    bytes.chunks(61).for_each(|chunk| _ = stream.feed(chunk, Flow::Continues));
    let redactor = Redactor::new(classifier, &secrets, &past);
    if let Ok(back) = unmask::unmask(&redactor, document, redactor.file(document).0.as_str()) {
        assert!(back.differing_entries(document).is_empty(), "what was shown does not write back");
    }
}
