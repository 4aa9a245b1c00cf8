//! Reads any bytes as each format, and edits what reads. The first byte chooses the format.

#![no_main]
// The program has no library, so its lowest modules are compiled again, and most of each is not called.
#![allow(dead_code, unused_imports)]

#[path = "../src/error.rs"]
mod error;
#[path = "../src/format/mod.rs"]
mod format;
#[path = "../src/fs/mod.rs"]
mod fs;
#[path = "../src/value.rs"]
mod value;

use format::{Document, Envelope, Setting, Template};
use value::{Content, Value};

const FILES: [&str; 5] = [".env", "a.json", "a.yaml", "a.toml", ".env.encrypted"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((choice, bytes)) = input.split_first() else { return };
    let path = fs::TreePath::new(FILES[usize::from(*choice) % FILES.len()]).unwrap();
    let (content, text) = (Content::new(bytes.to_vec()), String::from_utf8_lossy(bytes));
    _ = (Envelope::parse(&path, &content), Template::parse(&text), format::Path::parse(&text));
    let Ok(document) = Document::parse(&path, &content) else { return };
    assert!(document.content().unwrap().expose() == bytes, "it does not write back as it was read");
    let keys = document.entries.iter().take(3).map(|entry| &*entry.key).chain(["NEW"]);
    for key in keys {
        for setting in [Setting::Unset, Setting::Literal(Value::new("a 'b' #\"c\"\n$d"))] {
            if let Ok(Some(edited)) = document.changed(key, &setting) {
                _ = edited.without_change(&document, &edited);
            }
        }
    }
});
