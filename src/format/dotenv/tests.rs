//! Table tests and seeded property tests for reading, quoting and editing dotenv files.

use std::collections::BTreeMap;

use proptest::prelude::*;

use crate::error::Result;
use crate::format::{Document, EditOp, Loader, LoaderResult, is_portable_value};
use crate::fs::TreePath;
use crate::proptest_config::seeded;
use crate::value::{Content, Value};

fn parse(bytes: impl AsRef<[u8]>) -> Result<Document> {
    Document::parse(&TreePath::new(".env").unwrap(), &Content::new(bytes))
}

fn read(bytes: impl AsRef<[u8]>) -> Result<BTreeMap<String, String>> {
    let mut values = BTreeMap::<String, String>::new();
    for entry in parse(bytes)?.entries {
        let value = entry.template.expand(&mut |name| Ok(values.get(name).map(Value::new)))?;
        values.insert(entry.key, value.expose().to_owned());
    }
    Ok(values)
}

fn edit(bytes: impl AsRef<[u8]>, key: &str, op: EditOp) -> Vec<u8> {
    let edited = parse(bytes).unwrap().edit(key, &op).unwrap();
    edited.content().unwrap().expose().to_vec()
}

fn set(text: &str, key: &str, value: &str) -> String {
    String::from_utf8(edit(text, key, EditOp::Literal(Value::new(value)))).unwrap()
}

#[test]
fn reads_like_most_loaders_but_never_truncates() {
    let departures = BTreeMap::from([
        ("hash_nospace", Some("b#c")),
        ("hash_first", Some("#fff")),
        ("dollar_bare", Some("pa$word")),
        ("dollar_double", Some("pa$word")),
        ("dollar_dollar", Some("pa$$word")),
        ("dq_escaped_quote", Some("b\"c")),
        ("unterminated", None),
    ]);
    let table = include_str!("../../../tests/data/dotenv-dialects.json");
    let cases: Vec<serde_json::Value> = serde_json::from_str(table).unwrap();
    assert_eq!(cases.len(), 76);
    for case in cases {
        let name = case["name"].as_str().unwrap();
        let ours = read(case["text"].as_str().unwrap()).ok();
        if let Some(expected) = departures.get(name) {
            assert_eq!(ours.as_ref().map(|values| values["A"].as_str()), *expected, "{name}");
            continue;
        }
        let votes = |reading: &serde_json::Value| reading["loaders"].as_array().unwrap().len();
        let readings = case["readings"].as_array().unwrap();
        let most = readings.iter().map(votes).max().unwrap();
        let ours = serde_json::to_value(ours).unwrap();
        assert!(readings.iter().any(|r| votes(r) == most && r["result"] == ours), "{name}: {ours}");
    }
}

#[test]
fn set_changes_only_the_value() {
    for (before, value, after) in [
        ("# c\nA=1\n\nB=2\n", "x", "# c\nA=x\n\nB=2\n"),
        ("  export A = 1  # why\r\n", "x", "  export A = x  # why\r\n"),
        ("\u{feff}A=1", "x", "\u{feff}A=x"),
        ("A=1\nA=2\n", "x", "A=1\nA=x\n"),
        ("A=\"1\"#c\n", "x", "A=\"x\"#c\n"),
        ("A='1\n2'\nB=2\n", "x", "A='x'\nB=2\n"),
        ("A= # note\n", "x", "A=x # note\n"),
        ("A=1 # note\n", "", "A=\"\" # note\n"),
        ("A: 1\n", "x", "A: x\n"),
        ("A: \n", "x", "A: x\n"),
        ("A=1\r\n", "x\ny", "A='x\r\ny'\r\n"),
        ("A=\"same\"\n", "same", "A=\"same\"\n"),
    ] {
        assert_eq!(set(before, "A", value), after);
    }
}

#[test]
fn a_new_key_follows_the_style_of_the_file() {
    for (before, after) in [
        ("", "A=x\n"),
        ("B=1", "B=1\nA=x\n"),
        ("B=1\r\n", "B=1\r\nA=x\r\n"),
        ("export B=1\n", "export B=1\nexport A=x\n"),
        ("# A=1\n# AB=2\nB=1\n", "# A=1\nA=x\n# AB=2\nB=1\n"),
        ("some words\n", "some words\nA=x\n"),
    ] {
        assert_eq!(set(before, "A", "x"), after);
    }
}

#[test]
fn values_are_quoted_for_the_most_loaders() {
    for (value, raw_value, suits_all) in [
        ("http://h:1/a,b@c%d+e=^-", "http://h:1/a,b@c%d+e=^-", true),
        ("two words #1", "'two words #1'", true),
        ("it's", "\"it's\"", true),
        ("pa$word", "'pa$word'", false),
        ("C:\\", "'C:\\'", false),
        ("it's \"$5\"", r#""it's \"\$5\"""#, false),
    ] {
        assert_eq!(set("", "A", value), format!("A={raw_value}\n"));
        assert_eq!(is_portable_value(value), suits_all, "{value}");
    }
}

#[test]
fn unset_removes_every_duplicate() {
    assert_eq!(edit("A=1\nB=2\nA='3\n4' # c\n", "A", EditOp::Unset), b"B=2\n");
}

#[test]
fn a_template_keeps_its_references() {
    let op = EditOp::Template(Value::new(r#"${B}/${U:-${B}} "\$B""#));
    assert_eq!(read(edit("B=x\n", "A", op)).unwrap()["A"], "x/x \"$B\"");
}

#[test]
fn an_unclosed_quote_is_named_by_line_and_not_quoted() {
    for text in ["B=1\nA=\"plum\nC=2\n", "B=1\nA=\"plum\nC=\"2\"\n", "B=1\r\nA='plum"] {
        let message = parse(text).unwrap_err().message;
        assert_eq!(message, ".env:2: the value of A has no closing quote");
    }
}

#[test]
fn pieces_of_a_pasted_key_never_become_names() {
    let text =
        "A=-----BEGIN X-----\nMIIB/x\nQUJD==\n-----END X-----\nq3Zk8LmN2pXv7RtY1bWc4Hs=\nB=\n";
    assert_eq!(read(text).unwrap().into_keys().collect::<Vec<_>>(), ["A", "B"]);
    let wrapped = format!("A={0}\nZ3JlZW4=\nB={0}\nEMPTY12=\napiKeys=\nbQ==\n", "QUJD".repeat(16));
    assert_eq!(
        read(wrapped).unwrap().into_keys().collect::<Vec<_>>(),
        ["A", "B", "EMPTY12", "apiKeys"]
    );
}

#[test]
fn other_encodings_are_written_back_as_they_came() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let accent = || EditOp::Literal(Value::new("é"));
    assert_eq!(edit(utf16("\u{feff}A=1\r\n"), "A", accent()), utf16("\u{feff}A='é'\r\n"));
    assert_eq!(edit(b"# caf\xe9\nA=1\n", "A", accent()), b"# caf\xe9\nA='\xe9'\n");
    let latin1 = parse(b"# caf\xe9\n").unwrap();
    assert!(latin1.edit("A", &EditOp::Literal(Value::new("日"))).unwrap().content().is_err());
}

const AWKWARD: &str = "[a-cnr é日#=$\\\\'\"`{}():\t\r\n-]{0,12}";

fn files() -> impl Strategy<Value = String> {
    let line = prop_oneof![
        "(export )?[A-C] ?= ?[a-z$]{0,4}( # [a-z']{0,4})?",
        "[A-C]=\"[a-z \n]{0,6}\"",
        "[A-C]='[a-z$\"\n]{0,6}'",
        "(# ?[A-C]=x|some words|)",
    ];
    (prop::collection::vec(line, 0..6), "\n|\r\n", "\n?")
        .prop_map(|(lines, newline, last)| lines.join(&newline) + &last)
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn whatever_parses_prints_as_the_same_bytes(
        bytes in prop_oneof![any::<Vec<u8>>(), "(A=|[ #'\"`\\\\$\r\n{}é:]){0,16}".prop_map(Vec::from)]
    ) {
        if let Ok(document) = parse(&bytes) {
            prop_assert_eq!(document.content().unwrap().expose().to_vec(), bytes);
        }
    }

    #[test]
    fn set_reads_back_any_text_and_leaves_other_lines(file in files(), value in AWKWARD) {
        let edited = set(&file, "A", &value);
        prop_assert_eq!(&read(&edited).unwrap()["A"], &value);
        let rest = |text: &str| edit(text, "A", EditOp::Unset).trim_ascii_end().to_vec();
        prop_assert_eq!(rest(&edited), rest(&file));
    }

    #[test]
    fn any_template_can_be_written(text in AWKWARD) {
        let op = EditOp::Template(Value::new(&text));
        let written = parse(edit("", "A", op.clone())).unwrap();
        prop_assert_eq!(Some(written.entries[0].template.clone()), op.template());
    }

    #[test]
    fn dotenvy_reads_what_suits_every_loader(value in AWKWARD.prop_filter("", |v| is_portable_value(v))) {
        let file = set("", "A", &value);
        let (_, theirs) = dotenvy::from_read_iter(file.as_bytes()).next().unwrap().unwrap();
        prop_assert_eq!(theirs, value);
    }
}

/// What `loader` makes of a file, or `None` if it fails on it.
fn read_as(loader: Loader, text: &str) -> Option<BTreeMap<String, String>> {
    let document = parse(text).ok()?;
    let mut values = BTreeMap::<String, String>::new();
    let mut templates = Vec::new();
    for entry in &document.entries {
        match loader.read(&document, entry) {
            LoaderResult::Value(template) => templates.push((entry.key.clone(), template)),
            LoaderResult::Skipped => {}
            LoaderResult::Refused => return None,
        }
    }
    let last: BTreeMap<_, _> = templates.iter().cloned().collect();
    for (key, template) in &templates {
        let value = template.expand(&mut |name| {
            if !loader.allows_forward_references() {
                return Ok(values.get(name).map(Value::new));
            }
            if name == key {
                return Ok(None);
            }
            Ok(last.get(name).map(|template| template.expand_without_variables()))
        });
        values.insert(key.clone(), value.unwrap().expose().to_owned());
    }
    Some(values)
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_value_quoted_for_a_loader_is_read_back_by_that_loader(
        loader in prop::sample::select([&Loader::ALL[..], &[Loader::Vite8]].concat()),
        value in AWKWARD,
    ) {
        let document = parse("A=1 # c\nB='2'\n").unwrap();
        match document.edit_for_loaders("A", &Value::new(&value), &[loader]) {
            Some(op) => {
                let read = read_as(loader, document.edit("A", &op).unwrap().text.expose());
                prop_assert_eq!(read, Some(BTreeMap::from([("A".into(), value), ("B".into(), "2".into())])));
            }
            None => {
                let is_common = Loader::COMMON.contains(&loader) && loader != Loader::Laravel;
                prop_assert!(!is_portable_value(&value) || !is_common);
            }
        }
    }
}
