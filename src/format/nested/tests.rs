//! Tables and seeded properties for reading and editing JSON, YAML and TOML.

use proptest::prelude::*;
use serde_json::{Value as Json, json};

use crate::error::{Kind, Result};
use crate::format::{Document, EditOp, Path, Step, Type};
use crate::fs::TreePath;
use crate::proptest_config::seeded;
use crate::value::{Content, Value};

fn parse(extension: &str, bytes: impl AsRef<[u8]>) -> Result<Document> {
    Document::parse(&TreePath::new(format!("a.{extension}")).unwrap(), &Content::new(bytes))
}

/// `key=value` sets, `key:=json` sets with a type, and a key alone unsets.
fn attempt(extension: &str, text: &str, edit: &str) -> Result<String> {
    let (key, op) = match (edit.split_once(":="), edit.split_once('=')) {
        (Some((key, json)), _) => (key, EditOp::Typed(Type::Json, Value::new(json))),
        (_, Some((key, text))) => (key, EditOp::Literal(Value::new(text))),
        _ => (edit, EditOp::Unset),
    };
    let document = parse(extension, text)?;
    let key = document.normalize_key(key)?;
    Ok(String::from_utf8(document.edit(&key, &op)?.content()?.expose().to_vec()).unwrap())
}

#[track_caller]
fn check(extension: &str, cases: &[(&str, &str, &str)]) {
    for (before, edit, after) in cases {
        let outcome = attempt(extension, before, edit).map_err(|error| error.message);
        assert_eq!(outcome.as_deref(), Ok(*after), "{edit:?} in {before:?}");
        if before.contains('\n') {
            let crlf = |text: &str| text.replace('\n', "\r\n");
            let outcome = attempt(extension, &crlf(before), edit).map_err(|error| error.message);
            assert_eq!(outcome, Ok(crlf(after)), "{edit:?} in {before:?}, with CRLF");
        }
    }
}

#[test]
#[rustfmt::skip]
fn json_is_edited_in_its_own_layout() {
    check("json", &[
        ("\u{feff}{\"a\": 1 /* why */}", "a=20", "\u{feff}{\"a\": 20 /* why */}"),
        (r#"{"a": "x"}"#, "a=007", r#"{"a": "007"}"#),
        (r#"{"a": "x"}"#, "a=true", r#"{"a": "true"}"#),
        (r#"{"a": 1}"#, "a=007", r#"{"a": "007"}"#),
        (r#"{"a": 1, "a": 2}"#, "a=3", r#"{"a": 1, "a": 3}"#),
        (r#"{"a": 1, "b": 2, "a": 3}"#, "a", r#"{"b": 2}"#),
        (r#"{"a":1}"#, "b=1.10", r#"{"a":1,"b":"1.10"}"#),
        (r#"{"a.b": [1, 2]}"#, r#""a.b"[2]=3"#, r#"{"a.b": [1, 2, 3]}"#),
        (r#"{"a": {"b.c": 1}}"#, "a.b.c=2", r#"{"a": {"b.c": 2}}"#),
        (r#"{"a": [1, 2]}"#, "a.0", r#"{"a": [2]}"#),
        (r#"{"a": [1, 2]}"#, "a=[3]", r#"{"a": [3]}"#),
        ("{\n\t\"a\": 1 // c\n}\n", "b.c=x", "{\n\t\"a\": 1, // c\n\t\"b\": {\n\t\t\"c\": \"x\"\n\t}\n}\n"),
        ("{\n  \"a\": 1,\n}", "b=false", "{\n  \"a\": 1,\n  \"b\": false,\n}"),
        ("{\n  \"a\": {}\n}", "a.b=1", "{\n  \"a\": {\n    \"b\": 1\n  }\n}"),
        ("{\n  \"a\": null\n}", "a[0]=1", "{\n  \"a\": [\n    1\n  ]\n}"),
        ("{\n  \"a\": 1, // one\n  \"b\": 2 // two\n}", "b", "{\n  \"a\": 1 // one\n}"),
        ("{\n  \"a\": 1\n}", "a", "{}"),
        ("", "a=1", "{\n  \"a\": 1\n}\n"),
    ]);
}

#[test]
#[rustfmt::skip]
fn yaml_is_edited_in_its_own_layout() {
    check("yaml", &[
        ("a:   x  # why\n", "a=y z", "a:   y z  # why\n"),
        ("a: x\n", "a=007", "a: \"007\"\n"),
        ("a: x\n", "a=no", "a: \"no\"\n"),
        ("a: x\n", "a=22:22", "a: \"22:22\"\n"),
        ("a: x\n", "a=2024-01-01", "a: \"2024-01-01\"\n"),
        ("a: x\n", "a=1_000", "a: \"1_000\"\n"),
        ("a: x\n", "a=127.0.0.1:80", "a: 127.0.0.1:80\n"),
        ("a: yes\n", "a=no", "a: no\n"),
        ("a: 0644\n", "a=0755", "a: 0755\n"),
        ("a: 'x'", "a=it's", "a: 'it''s'"),
        ("a: # c\nb: 1\n", "a=1", "a: 1 # c\nb: 1\n"),
        ("a: &x !!str 1\nb: *x\n", "a=2", "a: &x !!str \"2\"\nb: *x\n"),
        ("a: &x 1\nb: *x\n", "b=2", "a: &x 1\nb: 2\n"),
        ("a: | # c\n    x\n\nb: 1\n", "a=y\nz\n", "a: | # c\n    y\n    z\n\nb: 1\n"),
        ("a: >\n  x\n  y\nb: 1\n", "a=z", "a: >-\n  z\nb: 1\n"),
        ("a: |+\n  x\n\n", "b=1", "a: |+\n  x\n\nb: 1\n"),
        ("a: x # c\n", "a=y\nz", "a: |- # c\n  y\n  z\n"),
        ("a: x\n  # c\n", "a=y\nz", "a: \"y\\nz\"\n  # c\n"),
        ("a: {b: 1, c: [x]}\n", "a.c[1]=p, q", "a: {b: 1, c: [x, \"p, q\"]}\n"),
        ("a: {b: 1, c: 2}\n", "a.b", "a: {c: 2}\n"),
        ("a: {b, c: }\n", "a.b=1", "a: {b: 1, c: }\n"),
        ("a: {{ .Values.a }}\n", "a=x", "a: x\n"),
        ("a:\n    b: 1\n\n# c\nd: 1", "a.e.f=x", "a:\n    b: 1\n    e:\n        f: x\n\n# c\nd: 1"),
        ("a:\n- 'x'\n", "a[1]=y", "a:\n- 'x'\n- 'y'\n"),
        ("a:\n- x\n", "b[0].c=1", "a:\n- x\nb:\n- c: 1\n"),
        ("a:\n  - b: 1\n", "a[0].c=2", "a:\n  - b: 1\n    c: 2\n"),
        ("a:\n  - b: 1\n    c: 2\n", "a[0].b", "a:\n  - c: 2\n"),
        ("a:\n  - b: 1\n", "a[0].b", "a:\n  - {}\n"),
        ("a: # c\n  b: 1\nd: 1\n", "a.b", "a: {} # c\nd: 1\n"),
        ("a: 1\nb: 2", "b", "a: 1"),
        ("a: |\n  x\nb: 2", "b", "a: |\n  x\n"),
        ("a: 1\nb: |\n  x", "c=2", "a: 1\nc: 2\nb: |\n  x"),
        ("a: # c\nd: 1\n", "a.b=1", "a: # c\n  b: 1\nd: 1\n"),
        ("a: &x\n  b: 1\n", "a:=[1]", "a: &x\n  - 1\n"),
        ("a:\n  # b: 1\n  c: 2\nd:\n  # b: 1\n  e: 2\n", "d.b=3", "a:\n  # b: 1\n  c: 2\nd:\n  # b: 1\n  b: 3\n  e: 2\n"),
        ("a: &x\n  b: 1\nc:\n  <<: *x\n", "c.b=2", "a: &x\n  b: 1\nc:\n  <<: *x\n  b: 2\n"),
        ("a: 1\n---\na: 2\nb: 3\n...\n", "[1].a=4", "a: 1\n---\na: 4\nb: 3\n...\n"),
        ("a: 1\n---\nb: 3\n---\n", "b=4", "a: 1\n---\nb: 4\n---\n"),
        ("# c\n---\n", "on=x", "# c\n---\n\"on\": x\n"),
    ]);
}

#[test]
#[rustfmt::skip]
fn toml_is_edited_in_its_own_layout() {
    check("toml", &[
        ("a   = 1_000 # why\n", "a=0x1F", "a   = 0x1F # why\n"),
        ("a = 'x'", "a=C:\\new", "a = 'C:\\new'"),
        ("a = 'x'", "a=it's", "a = \"it's\""),
        ("a = \"\"\"\nx\n\"\"\"\n", "a=y", "a = \"\"\"\ny\"\"\"\n"),
        ("a = 2024-01-01\n", "a=2025-02-03", "a = 2025-02-03\n"),
        ("a.x = 1\nb = 2\na.y = 3\nc = 4\n", "a.z=5", "a.x = 1\nb = 2\na.y = 3\na.z = 5\nc = 4\n"),
        ("a.x = 1\nb = 2\na.y = 3\n", "a", "b = 2\n"),
        ("a.x = 1\n", "b.y=2", "a.x = 1\nb.y = 2\n"),
        ("# t\n[t]\n  a = 1\n\n[u]\n", "t.b=x", "# t\n[t]\n  a = 1\n  b = \"x\"\n\n[u]\n"),
        ("# t\n[t]\n", "a=1", "a = 1\n\n# t\n[t]\n"),
        ("[t]\na = 1", "u.v.b=2", "[t]\na = 1\n\n[u.v]\nb = 2"),
        ("[t.u]\na = 1\n", "t.b=2", "[t.u]\na = 1\n\n[t]\nb = 2\n"),
        ("[t]\n# a = 1\nb = 2\n", "t.a=3", "[t]\n# a = 1\na = 3\nb = 2\n"),
        ("[[s]]\na = 1\n[[s]]\na = 2\n", "s[0].t.b=3", "[[s]]\na = 1\n\n[s.t]\nb = 3\n[[s]]\na = 2\n"),
        ("[[s]]\na = 1\n", "s[1].a=2", "[[s]]\na = 1\n\n[[s]]\na = 2\n"),
        ("[[s]]\na = 1\n[s.t]\n[[s]]\na = 2\n", "s[0]", "[[s]]\na = 2\n"),
        ("[t]\na = 1\nb = 1 # c\n[u]\n", "t:={\"b\": 2}", "[t]\nb = 2 # c\n[u]\n"),
        ("[t]\na = 1\n", "t:=[1]", "t = [1]\n"),
        ("a = { b.c = 1, d = 2 }\n", "a.b.e=3", "a = { b.c = 1, d = 2, b.e = 3 }\n"),
        ("a = { b.c = 1, d = 2, b.e = 3 }\n", "a.b", "a = { d = 2 }\n"),
        ("a = [\n  1, # one\n]\n", "a[1]=2", "a = [\n  1, # one\n  2,\n]\n"),
        ("", "\"a b\".c=1", "[\"a b\"]\nc = 1\n"),
    ]);
}

#[test]
#[rustfmt::skip]
fn an_impossible_edit_is_refused_with_the_reason() {
    for (extension, text, edit, reason) in [
        ("json", r#"{"a": 1}"#, "a.b=1", "a is a number, and has no keys"),
        ("json", r#"{"a": [1]}"#, "a[2]=1", "the next item of a is [1]"),
        ("json", r#"{"a": [1]}"#, "a.b=1", "a is a list"),
        ("json", "{}", "a[1]=1", "a new list starts at [0]"),
        ("json", "{}", "a..b=1", "not a valid path"),
        ("json", "{}", "a:=nope", "is not valid JSON"),
        ("json", "{\"a\": 1\n\"b\": 2}", "a=1", "a.json:1: not valid JSON: expected a comma"),
        ("json", "{\n“a”: 1}", "a=1", "curly quotes"),
        ("yaml", "a: &x {b: 1}\nc: *x\n", "c.b=2", "c comes from a YAML anchor"),
        ("yaml", "a: &x {b: 1}\nc: {<<: *x}\n", "c.b", "c.b comes from a YAML anchor"),
        ("yaml", "a: &x 1\nb: *x\n", "a", "a YAML anchor that other keys use"),
        ("yaml", "a: 1\n---\na: 2\n", "a=3", "2 documents, and 2 of them have that key"),
        ("yaml", "a: {b:c}\n", "a=1", "a key needs a colon and a space"),
        ("yaml", "a: !!int 3\n", "a=abc", "no way to change only this key"),
        ("yaml", "a:\u{a0}1\n# c\nb: 2\n", "a=1", "no-break space"),
        ("toml", "```toml\na = 1\n```\n", "a=1", "a Markdown code fence"),
        ("yaml", "A=b\n", "a=1", "a single value and no keys"),
        ("yaml", "a: &x [*x]\n", "a=1", "inside its own YAML anchor"),
        ("toml", "a = 1\n", "a:=[null]", "TOML has no null"),
        ("toml", "a = 1\na = 2\n", "a=3", "a.toml:2: not valid TOML: this key is already defined"),
        ("toml", "[a]\n[a]\n", "b=3", "a.toml:2: not valid TOML: this table is already defined"),
    ] {
        let message = attempt(extension, text, edit).unwrap_err().message;
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn nesting_and_aliases_have_limits() {
    for (extension, lead) in [("json", "{\"a\":"), ("yaml", "a: "), ("toml", "a = ")] {
        let nested = |depth: usize| {
            let end = if extension == "json" { "}" } else { "" };
            parse(extension, format!("{lead}{}{}{end}", "[".repeat(depth), "]".repeat(depth)))
        };
        assert!(nested(127).is_ok(), "{extension}");
        for depth in [128, 100_000] {
            assert_eq!(nested(depth).unwrap_err().kind, Kind::TooLarge, "{extension} {depth}");
        }
    }
    assert_eq!(
        parse("toml", format!("{}a = 1", "a.".repeat(500))).unwrap_err().kind,
        Kind::TooLarge
    );
    let level = |n: usize| format!("a{}: &a{} [{}]\n", n + 1, n + 1, format!("*a{n},").repeat(9));
    let laughs = format!("a0: &a0 lol\n{}", (0..12).map(level).collect::<String>());
    assert!(parse("yaml", laughs).unwrap_err().message.contains("aliases expand past"));
}

#[test]
fn reverting_a_change_keeps_a_later_change() {
    let [before, after, now] =
        [r#"{"a": 1}"#, r#"{"a": 2, "b": {"c": [1]}}"#, r#"{"a": 2, "b": {"c": [1]}, "d": 3}"#]
            .map(|text| parse("json", text).unwrap());
    let (undone, kept) = now.without_change(&before, &after).unwrap();
    assert_eq!((undone.text.expose(), kept.len()), (r#"{"a": 1, "d": 3}"#, 0));
}

const SAMPLES: [(&str, &str); 3] = [
    (
        "json",
        "{\n  \"s\": \"x\",\n  \"n\": 1,\n  \"m\": {\"s\": \"y\", \"e\": {}, \"l\": []},\n  \"l\": [\n    {\n      \"s\": null\n    },\n    [true, \"z\"]\n  ]\n}",
    ),
    (
        "yaml",
        "# top\ns: x # c\nq: 'y'\nd: \"z\"\nb: |\n  one\n\n  two\n\nf: >-\n  one\n  two\ne:\nm: !!map\n    s: a\n      b\n    # c\n    f: {s: y, l: [1, 'b'], e: {}}\nl:\n- s: 1\n  t:\n  - x\n-\n- - a\n  - |+\n    k\n\n- last",
    ),
    (
        "toml",
        "# top\ns = \"x\" # c\nd.a = 'y'\nn = 1\nd.b = '''\nz\n'''\ni = { s = \"\"\"y\"\"\", d.e = [1, \"b\"] }\n\n[m.k]\n  l = [\n    1, # c\n    2\n  ]\n[[l]]\ns = true\n[l.t]\n[[l]]\n\n[m]\ns = \"last\"",
    ),
];

/// Parses `text` with an independent library, for comparison.
fn parse_with_other_library(extension: &str, text: &str) -> Json {
    match extension {
        "json" => serde_json::from_str(text).unwrap(),
        "yaml" => yaml_serde::from_str(text).unwrap_or_else(|error| panic!("{error}\n{text}")),
        _ => toml::from_str(text).unwrap(),
    }
}

fn at<'a>(json: &'a mut Json, steps: &[Step]) -> &'a mut Json {
    steps.iter().fold(json, |json, step| match step {
        Step::Name(name) => &mut json[name],
        Step::Index(index) => {
            if json.is_null() {
                *json = json!([]);
            }
            let items = json.as_array_mut().unwrap();
            items.resize(items.len().max(index + 1), Json::Null);
            &mut items[*index]
        }
    })
}

/// Drops empty maps, because a TOML table without a header disappears with its last key.
fn without_empty_maps(json: &Json) -> Json {
    match json {
        Json::Array(items) => items.iter().map(without_empty_maps).collect(),
        Json::Object(members) => {
            let members =
                members.iter().map(|(name, json)| (name.clone(), without_empty_maps(json)));
            Json::Object(members.filter(|(_, json)| *json != json!({})).collect())
        }
        scalar => scalar.clone(),
    }
}

const AWKWARD: &str = "[abny01 é日#=:,.&*!|>%@?~_\\\\'\"`{}\\[\\]\t\r\n\n\u{85}\u{7f}\u{2028}\u{feff}-]{0,8}|no|null|1e3|0o7|---|<<";

#[derive(Clone, Debug)]
enum Action {
    Set(String),
    /// A new key beside it, with this many new parents.
    Add(String, usize, String),
    Unset,
}

fn actions() -> impl Strategy<Value = Vec<(prop::sample::Index, prop::sample::Index, Action)>> {
    let action = prop_oneof![
        3 => AWKWARD.prop_map(Action::Set),
        2 => ("[a-z]{3}|[ .:#\"a-c]{2}|no", 0..3usize, AWKWARD).prop_map(|(name, depth, text)| Action::Add(name, depth, text)),
        2 => Just(Action::Unset),
    ];
    prop::collection::vec(
        (any::<prop::sample::Index>(), any::<prop::sample::Index>(), action),
        1..6,
    )
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn whatever_parses_prints_as_the_same_bytes(
        (extension, sample) in prop::sample::select(&SAMPLES[..]),
        damage in prop::collection::vec((any::<prop::sample::Index>(), 0..3usize, AWKWARD), 0..3),
    ) {
        let mut bytes = sample.as_bytes().to_vec();
        for (at, removed, added) in damage {
            let at = at.index(bytes.len() - removed);
            bytes.splice(at..at + removed, added.bytes());
        }
        if let Ok(document) = parse(extension, &bytes) {
            prop_assert_eq!(document.content().unwrap().expose().to_vec(), bytes);
            // However odd the file, an edit is made or refused.
            for entry in &document.entries {
                for op in [EditOp::Unset, EditOp::Typed(Type::String, Value::new("a\nb"))] {
                    let edited = document.edit_if_different(&entry.key, &op);
                    prop_assert!(edited.is_ok() || edited.is_err_and(|error| error.kind == Kind::Refused));
                }
            }
        }
    }

    #[test]
    fn an_edit_reads_back_in_another_library_and_changes_nothing_else(
        (extension, sample) in prop::sample::select(&SAMPLES[..]),
        newline in "\n|\r\n",
        actions in actions(),
    ) {
        let mut document = parse(extension, sample.replace('\n', &newline)).unwrap();
        for (entry, depth, action) in actions {
            prop_assume!(!document.entries.is_empty());
            let mut expected = parse_with_other_library(extension, document.text.expose());
            let Path(mut steps) = Path::parse(&entry.get(&document.entries).key).unwrap();
            let op = match action {
                Action::Set(text) => Some(text),
                Action::Add(name, parents, text) => {
                    steps.truncate(depth.index(steps.len()));
                    let parent = at(&mut expected, &steps);
                    if parent.get(&name).is_some() {
                        continue;
                    }
                    steps.extend(parent.as_array().map(|items| Step::Index(items.len())));
                    steps.extend(vec![Step::Name(name); parents + 1]);
                    Some(text)
                }
                Action::Unset => {
                    steps.truncate(depth.index(steps.len()) + 1);
                    None
                }
            };
            let key = Path(steps.clone()).to_string();
        let (last, parents) = steps.split_last().unwrap();
            let is_table_item = extension == "toml" && matches!(last, Step::Index(_)) && at(&mut expected, &steps).is_object();
            match (&op, last) {
                (Some(_), _) if is_table_item => continue,
                (Some(text), _) => *at(&mut expected, &steps) = json!(text),
                (None, Step::Index(_)) if is_table_item && at(&mut expected, parents).as_array().unwrap().len() == 1 => continue,
                (None, Step::Index(index)) => _ = at(&mut expected, parents).as_array_mut().unwrap().remove(*index),
                (None, Step::Name(name)) => _ = at(&mut expected, parents).as_object_mut().unwrap().remove(name),
            }
            let before = document.text.clone();
        let text = op.clone().map(Value::new);
            let edited = document.edit(&key, &text.clone().map_or(EditOp::Unset, |text| EditOp::Typed(Type::String, text)));
            prop_assert!(edited.is_ok(), "{:?} {op:?} in\n{}", edited.err(), before.expose());
            document = edited.unwrap();
            prop_assert!(text.is_none() || document.get(&key).map(|entry| document.unexpanded_value(entry)) == text);
            prop_assume!(!document.entries.is_empty());
            let found = parse_with_other_library(extension, document.text.expose());
            let [found, expected] = [found, expected].map(|json| if extension == "toml" { without_empty_maps(&json) } else { json });
            prop_assert_eq!(found, expected, "{}", document.text.expose());
        }
    }
}
