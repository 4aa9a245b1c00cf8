//! A batch of edits against the same edits made one at a time, and the limits on a file's entries.

use proptest::prelude::*;

use super::ENTRY_LIMIT;
use crate::error::{Kind, Result};
use crate::format::edit_op::KeyEdit;
use crate::format::{Document, EditOp, Path, Step, Type, dotenv, nested};
use crate::fs::TreePath;
use crate::proptest_config::seeded;
use crate::value::{Content, Value};

type Edits = Vec<(String, EditOp)>;

fn parse(name: &str, text: &str) -> Result<Document> {
    Document::parse(&TreePath::new(name).unwrap(), &Content::new(text))
}

fn one_at_a_time(document: &Document, ops: &Edits) -> Result<Document> {
    ops.iter().try_fold(document.clone(), |document, (key, entry)| document.edit(key, entry))
}

/// `key=text` sets, `key:=text` sets with live references, and a key alone unsets.
fn parse_edits(edits: &str) -> Edits {
    let op = |edit: &str| match (edit.split_once(":="), edit.split_once('=')) {
        (Some((key, text)), _) => (key.to_owned(), EditOp::Template(Value::new(text))),
        (_, Some((key, text))) => (key.to_owned(), EditOp::Literal(Value::new(text))),
        _ => (edit.to_owned(), EditOp::Unset),
    };
    edits.split(' ').map(op).collect()
}

/// The edits must go through as one batch, since a batch that is split costs a parse for each key.
#[test]
#[rustfmt::skip]
fn a_batch_writes_the_same_text_as_single_edits() {
    for (name, text, edits) in [
        (".env", "A=1 # c\nB='2'\nA=3\nC=4", "B=x A D=5 C= E=6"),
        (".env", "export A=1\n# C=0\n", "B=2 C=3 D=4"),
        (".env", "X=1\n# The address.\nURL=${HOST}:${PORT}\n", "PORT=1 HOST:=${NAME} NAME=n Z=1"),
        (".env", "", "A:=${C} B:=${D} C:=${D} D=1 E=2"),
        (".env", "A=${B}\nZ=1\n", "B:=${Z} C=1"),
        ("a.json", "", "a=1 b.c=2 b.d=3 e=4"),
        ("a.json", "{\n  \"a\": 1 // c\n}\n", "b=1 a=2 c.x=1 c.y=2 d=3"),
        ("a.json", "{\n  \"a\": 1,\n}\n", "b=1 c=2"),
        ("a.json", r#"{"l":[1],"m":{}}"#, "l[1].a=1 l[1].b=2 l[2].a=3 m.a=1 m.b=2 n=1 o=2"),
        ("a.json", "{\n  \"a\": 1,\n  // why\n  \"b\": 2,\n  \"c\": 3,\n  \"d\": 4\n}", "b c d"),
        ("a.json", r#"{"a": 1, "b": 2, "a": 3, "c": 4}"#, "a b c"),
        ("a.json", r#"{"l": [0, [1, 2, 3], 4, 5, 6]}"#, "l[4] l[3] l[1][2] l[1][1] l[0]"),
        ("a.yaml", "a:\n  # y: 0\n  x: 1\nb:\n", "c=1 b=2 a.z=3 a.y=4 d[0]=1 d[1]=2 d[2]=3"),
        ("a.yaml", "a:\n  x: 1", "b=1 a.y=2 a.x=3"),
        ("a.yaml", "l:\n- a: 1\n  b: 2\n  c: 3\n- x\nm:\n  a: 1\n  b: 2\n", "l[0].a l[0].b m.a m.b l[1]"),
        ("a.yaml", "a: &x\n  b: 1\n  c: 1\nd:\n  <<: *x\n", "d.b=2 d.c=3 d.e=4"),
        ("a.toml", "[t]\na = 1\n", "u.a=1 t.v.a=2 t.b=3 u.b=4 x=5 y=6 w.a=7"),
        ("a.toml", "[t.u]\na = 1\n", "t.b=1 t.c=2 t.d=3"),
        ("a.toml", "[[s]]\na = 1\n", "s[1].a=2 s[1].b=3 s[2].a=4 s[0].b=5"),
        ("a.toml", "d.a = 1\nd.b = 2\nl = [1, 2, 3]\n[t]\nx = 1\ny = 2\n", "d.a d.b t.x t.y l[2] l[1]"),
    ] {
        for newline in ["\n", "\r\n"] {
            let document = parse(name, &text.replace('\n', newline)).unwrap();
            let ops = parse_edits(edits);
            let batch: Vec<KeyEdit> = ops.iter().map(|(key, op)| (key.as_str(), op)).collect();
            let edited = match document.tree.is_some() {
                true => nested::edit_batch(&document, &batch),
                false => dotenv::edit_batch(&document, &batch),
            };
            let expected = one_at_a_time(&document, &ops).unwrap();
            let found = edited.as_ref().map(|edited| edited.text.expose());
            assert_eq!(found, Some(expected.text.expose()), "{edits} in {text:?}");
        }
    }
}

#[test]
fn a_long_chain_of_new_keys_is_written_in_the_order_that_expands() {
    let link = |n: usize| format!("K{n}:=${{K{}}}", n + 1);
    let chain = parse_edits(&(0..600).map(link).collect::<Vec<_>>().join(" "));
    let edited = parse(".env", "").unwrap().edit_all(&chain).unwrap();
    let expected: Vec<_> = (0..600).rev().map(|n| format!("K{n}")).collect();
    assert!(edited.entries.iter().map(|entry| &entry.key).eq(&expected));
}

#[test]
fn one_edit_that_cannot_be_made_refuses_the_batch_with_its_own_reason() {
    let document = parse("a.json", r#"{"a": 1, "b": 2}"#).unwrap();
    let error = document.edit_all(&parse_edits("x=1 y=2 a.z=3 b=4")).unwrap_err();
    assert_eq!(error.message, "cannot change a.z in a.json: a is a number, and has no keys");
}

const SAMPLES: [(&str, &str); 6] = [
    (".env", "# c=0\na=1 # why\nb='x\ny'\n# about d\nd=${e}\na=2\nsome words\nf=\n"),
    (
        "a.json",
        "{\n  \"a\": 1, // c\n  \"b\": {\"a\": [], \"b\": {}, \"a\": [1, 2, 3]},\n  \"c\": [\n    {\"a\": null},\n    [true, 1],\n    2,\n  ]\n}",
    ),
    (
        "a.yaml",
        "a: |\n  x\nb:\n  # c: 1\n  a: [1, {a: 2, b: 3}]\n  b:\nc:\n- a: 1\n  b: 2\n- - x\n  - y\n- |\n  z",
    ),
    ("a.yaml", "a: &x\n  a: &y 1\n  b: [1, 2]\nb:\n  <<: *x\n  a: 2\nc: [*y, *x]\n"),
    (
        "a.toml",
        "a.a = 1\na.b = { a.a = 1, b = [1, 2], a.b = 2 }\n[b.a]\na = [\n  1, # c\n  2\n]\n[[c]]\na = 1\n[c.b]\n[[c]]\n[[c]]\nb = 1",
    ),
    ("a.toml", ""),
];

fn random_edits() -> impl Strategy<Value = Vec<(Vec<Step>, EditOp)>> {
    let name = || "[a-e]".prop_map(Step::Name);
    let step = prop_oneof![name(), (0..4usize).prop_map(Step::Index)];
    let path = (name(), prop::collection::vec(step, 0..3))
        .prop_map(|(first, rest)| [vec![first], rest].concat());
    let op = prop_oneof![
        4 => "[12]|x|x\ny|".prop_map(|text| EditOp::Literal(Value::new(text))),
        1 => r#"\{\}|\[1\]|\{"a": 2\}"#.prop_map(|json| EditOp::Typed(Type::Json, Value::new(json))),
        1 => r"\$\{[a-e]\}".prop_map(|text| EditOp::Template(Value::new(text))),
        4 => Just(EditOp::Unset),
    ];
    prop::collection::vec((path, op), 2..16)
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn a_batch_gives_the_same_values_as_single_edits(
        (name, text) in prop::sample::select(&SAMPLES[..]),
        mut edits in random_edits(),
        removals_last in any::<bool>(),
    ) {
        if removals_last {
            edits.sort_by_key(|(_, op)| *op == EditOp::Unset);
        }
        let document = parse(name, text).unwrap();
        // Most random paths cannot be set. Those are left out, so that the others are compared.
        let mut expected = document.clone();
        let mut possible = Edits::new();
        for (mut steps, op) in edits {
            if document.tree.is_none() {
                steps.truncate(1);
            }
            let key = Path(steps).to_string();
            if let Ok(edited) = expected.clone().edit(&key, &op) {
                expected = edited;
                possible.push((key, op));
            }
        }
        let found = document.edit_all(&possible);
        prop_assert!(found.is_ok(), "{:?}", found.err());
        let found = found.unwrap();
        let values = |document: &Document| {
            let entries = document.by_key().into_values();
            let value = |entry: &crate::format::Entry| {
                (entry.key.clone(), entry.kind, entry.via_alias, document.unexpanded_value(entry).expose().to_owned())
            };
            entries.map(value).collect::<Vec<_>>()
        };
        let texts = [&found, &expected].map(|document| document.text.expose());
        prop_assert_eq!(values(&found), values(&expected), "{:#?}", texts);
    }
}

#[test]
fn a_file_may_have_as_many_lines_or_entries_as_the_limit_and_no_more() {
    let blank_lines = |count: usize| parse(".env", &"\r\n".repeat(count));
    let items = |count: usize| parse("a.json", &format!("[{}]", "0,".repeat(count)));
    assert!(blank_lines(ENTRY_LIMIT).is_ok());
    assert_eq!(items(ENTRY_LIMIT).unwrap().entries.len(), ENTRY_LIMIT);
    for past in [blank_lines(ENTRY_LIMIT + 1), items(ENTRY_LIMIT + 1)] {
        assert_eq!(past.unwrap_err().kind, Kind::TooLarge);
    }
}

#[test]
fn an_edit_may_not_take_a_file_past_the_limit() {
    let full = parse(".env", &"\n".repeat(ENTRY_LIMIT)).unwrap();
    assert_eq!(full.edit_all(&parse_edits("A=1 B=2")).unwrap_err().kind, Kind::TooLarge);
}
