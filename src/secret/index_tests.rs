//! Tests of finding the project's own secrets through the index, also when they are escaped.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;

use super::*;
use crate::value::{MASK, Value};

#[test]
fn the_index_finds_a_secret_that_it_does_not_hold() {
    let mut secrets = Secrets::default();
    secrets.insert("OLD", &Value::new("pl\"um tree"));
    let mut index = PastSecrets::with_new_key().unwrap();
    assert!(index.add(&secrets) && !index.add(&secrets));
    let stored = serde_json::to_string(&index).unwrap();
    assert!(!stored.contains("tree"));

    let index = serde_json::from_str(&stored).unwrap();
    let redactor = Redactor::new(Classifier::default(), &Secrets::default(), &index);
    let log = Value::new(r#"é pl"um tree, pl\"um tree, pl%22um%20tree, pl"um trek"#);
    assert_eq!(redactor.text(&log).as_str().replace(MASK, "*"), "é *, *, *, pl\"um trek");
}

#[test]
fn a_secret_is_masked_as_python_escapes_it() {
    let mut secrets = Secrets::default();
    secrets.insert("A", &Value::new("p\u{e4}ss-word"));
    secrets.insert("B", &Value::new(r#"ab\cd"ef"#));
    let redactor = Redactor::new(Classifier::default(), &secrets, &PastSecrets::default());
    let log = Value::new(r#""p\u00e4ss-word" 'ab\\cd"ef'"#);
    assert_eq!(redactor.text(&log).as_str().replace(MASK, "*"), "\"*\" '*'");
}

#[test]
fn an_index_of_format_version_1_still_matches() {
    // Version 1 hashed each escaped form, and its records have no flag but `inherited`.
    let key = [7u8; 32];
    let forms = ["pl\"um tree", "pl%22um%20tree", "Otter!91@q7Z"];
    let record = |form: &str| {
        let hash = blake3::keyed_hash(&key, form.as_bytes());
        let bucket = keywords::bucket(*form.as_bytes().first_chunk().unwrap());
        let hash = u64::from_le_bytes(*hash.as_bytes().first_chunk().unwrap());
        [
            &bucket.to_be_bytes()[..],
            &(form.len() as u32).to_be_bytes(),
            &hash.to_be_bytes(),
            &[0; 5],
        ]
        .concat()
    };
    let mut records = forms.map(record);
    records.sort();
    let table = BASE64_STANDARD.encode(records.concat());
    let stored = serde_json::json!({"key": key, "names": "OLD\0", "table": table});
    let index: PastSecrets = serde_json::from_value(stored).unwrap();

    let log = format!("{}, Otter!91%40q7Z", forms.join(", "));
    let redactor = Redactor::new(Classifier::default(), &Secrets::default(), &index);
    assert_eq!(redactor.text(&Value::new(&log)).as_str().replace(MASK, "*"), "*, *, *, *");
    let prefilter = Prefilter::new(Finder::new(&index, &Secrets::default()));
    assert_eq!(found_by_prefilter(&prefilter, log.as_bytes()).len(), 4);
}

/// The ranges that the scanner's pass finds.
fn found_by_prefilter(prefilter: &Prefilter, text: &[u8]) -> Vec<Range<usize>> {
    let mut search = prefilter.search(text);
    for (at, start) in text.array_windows().enumerate() {
        search.visit(at, keywords::bucket(*start));
    }
    ranges::merge_ranges(search.finish().into_iter().map(|found| found.range).collect())
}

proptest! {
    #![proptest_config(crate::proptest_config::seeded(1000))]
    #[test]
    fn a_secret_is_found_whichever_of_its_symbols_are_escaped(
        secret in "[!#$(-/:-@é]?[a-z]?[ -~é]{0,8}Qz7[A-Z]{5}",
        styles in prop::collection::vec(0..6, 20),
    ) {
        let escape = |(character, style): (char, &i32)| {
            let code = u32::from(character);
            let bytes = character.to_string().into_bytes();
            match style {
                _ if character.is_ascii_alphanumeric() || "_-.".contains(character) => character.to_string(),
                0 => bytes.iter().map(|byte| format!("%{byte:02X}")).collect(),
                1 => bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect(),
                2 => format!("&#{code};"),
                3 => format!("\\u{code:04x}"),
                4 => format!("\\{character}"),
                _ => character.to_string(),
            }
        };
        let escaped: String = secret.chars().zip(&styles).map(escape).collect();
        let text = format!("before <{escaped}> after");
        let mut secrets = Secrets::default();
        secrets.insert("A", &Value::new(&secret));
        let finder = Finder::new(&PastSecrets::default(), &secrets);
        let everywhere = ranges::merge_ranges(finder.find(text.as_bytes()).into_iter().map(|found| found.range).collect());
        let prefilter = Prefilter::new(finder).knowing(&secrets);
        let in_scanner = found_by_prefilter(&prefilter, text.as_bytes());
        for found in [everywhere, in_scanner] {
            prop_assert_eq!(found.len(), 1, "{}", text);
            // Only whitespace and quotes at the very start of a secret can be left out.
            let left_out = Normalized::new(&text.as_bytes()[..found[0].start]);
            prop_assert_eq!(left_out.bytes, b"before<", "{}", text);
            prop_assert_eq!(&text[found[0].end..], "> after");
        }
    }
}
