//! What flat files read as, what an edit writes, and properties of random files and edits.

use proptest::prelude::*;

use crate::error::{Kind, Result};
use crate::format::{Document, EditOp, line_ranges};
use crate::fs::TreePath;
use crate::proptest_config::seeded;
use crate::secret::{Classifier, PastSecrets, Redactor, Secrets};
use crate::value::{Content, Value};

fn parse(name: &str, text: &str) -> Result<Document> {
    Document::parse(&TreePath::new(name).unwrap(), &Content::new(text))
}

fn values(document: &Document) -> Vec<String> {
    let line = |entry: &crate::format::Entry| {
        format!("{}={}", entry.key, document.unexpanded_value(entry).expose())
    };
    document.entries.iter().map(line).collect()
}

/// `key=text` sets a key, and a key alone removes it.
fn edited(name: &str, text: &str, edit: &str) -> Result<String> {
    let document = parse(name, text)?;
    let (key, op) = match edit.split_once('=') {
        Some((key, text)) => (key, EditOp::Literal(Value::new(text))),
        None => (edit, EditOp::Unset),
    };
    let key = document.normalize_key(key)?;
    Ok(document.edit(&key, &op)?.text.expose().to_owned())
}

#[test]
#[rustfmt::skip]
fn each_dialect_is_read_by_its_own_rules() {
    let files: &[(&str, &str, &[&str])] = &[
        ("a.properties", "a=1\nb : 2\nc 3 \n! d=4\ne\n", &["a=1", "b=2", "c=3 ", "e="]),
        ("a.properties", "a\\ b\\:=x\\\n   y\\\\\nc=\\uD83D\\ude00\\q\\", &["a b:=xy\\", "c=\u{1f600}q"]),
        ("a.ini", "top = 1\nx.y = 2\n[a.b]\nc = 3\n[a]\nb.c: 4\nflag\n", &["top=1", "\"x.y\"=2", "\"a.b\".c=3", "a.b.c=4", "a.flag="]),
        ("a.ini", "[s] ; c\na = \"x;y\" ; c\nb = x;y\nc = #fff\n", &["s.a=x;y", "s.b=x;y", "s.c=#fff"]),
        ("a.ini", "[s]\nl[] = x;y\n  l[] = \"a\n\\\"b\"\n", &["s.l[0]=x", "s.l[1]=a\n\"b"]),
        ("a.ini", "[s]\na = \"x\" ; c\nl =\n  one\n# c\n\n  two\n", &["s.a=\"x\" ; c", "s.l=\none\n\ntwo"]),
        ("alembic.ini", "[s]\na = 5%% of %(here)s\n", &["s.a=5% of %(here)s"]),
        ("my.ini", "[s]\na = long value\nb-c\u{a0}\n", &["s.a=long value", "s.b-c="]),
        ("tox.ini", "[s]\na\u{a0}=\u{a0}1\n", &["s.a=1"]),
        ("zoo.cfg", "tickTime=2000\n", &["tickTime=2000"]),
    ];
    for (name, text, expected) in files {
        assert_eq!(values(&parse(name, text).unwrap()), *expected, "{text:?}");
    }
}

#[test]
#[rustfmt::skip]
fn an_edit_changes_only_its_own_text() {
    for (name, text, edit, expected) in [
        ("a.properties", "a : 1\\\n  2\nb=3", "a=\u{e9} ", "a : \\u00E9\\u0020\nb=3"),
        ("a.properties", "a 1\n", "a==", "a \\=\n"),
        ("a.properties", "a\\\n\nb=2\n", "a=1", "a=1\nb=2\n"),
        ("a.properties", "a\n", "a=1", "a=1\n"),
        ("a.properties", "a=long value\n\" b", "\"\\\"\"=", "a=long value\n\"="),
        ("a.ini", "[a]\n  [b]\n  x=1\n", "a.y=1", "[a]\n  y=1\n  [b]\n  x=1\n"),
        ("a.properties", "a=1\\", "a.b c=2", "a=1\\\n\na.b\\ c=2"),
        ("a.properties", "a=1\nb=2\na=3", "a", "b=2"),
        ("a.properties", "a=1\n#---\nb=2\n", "c=3", "a=1\nc=3\n#---\nb=2\n"),
        ("a.ini", "[s]\na = 1 ; c\n", "s.a=x;y", "[s]\na = \"x;y\" ; c\n"),
        ("a.ini", "[s]\n\ta=1\n\n[t]\n", "s.b=2", "[s]\n\ta=1\n\tb=2\n\n[t]\n"),
        ("a.ini", "[s]\na =", "t.b=2", "[s]\na =\n\n[t]\nb = 2"),
        ("a.ini", "[s]\na =\nb\n", "s.a=1", "[s]\na = 1\nb\n"),
        ("a.ini", "[s]\na = 1\n[t]\n[s]\n", "s.b=2", "[s]\na = 1\n[t]\n[s]\nb = 2\n"),
        ("a.ini", "[r \"o\"]\na = 1\n", "r.o.a=2", "[r \"o\"]\na = 2\n"),
        ("a.ini", "[a.b]\nc = 1\n", "a.b.d=2", "[a.b]\nc = 1\nd = 2\n"),
        ("a.ini", "l[] = a\nb = 1\n", "l[1]=no way", "l[] = a\nl[] = \"no way\"\nb = 1\n"),
        ("php.ini", "[PHP]\na = On\n", "a=Off", "[PHP]\na = Off\n"),
        ("php.ini", "[PHP]\n[Date]\n", "date.timezone=UTC", "[PHP]\n[Date]\ndate.timezone = UTC\n"),
        ("php.ini", "a = 1\n", "a=E_ALL & ~E_NOTICE", "a = E_ALL & ~E_NOTICE\n"),
        ("php.ini", "a = SE\n", "a=NO", "a = \"NO\"\n"),
        ("php.ini", "a = ${X}\n", "a=${X}", "a = \"\\${X}\"\n"),
        ("setup.cfg", "[s]\na = 1\n", "s.b=5% of %(a)s\nx", "[s]\na = 1\nb = 5%% of %(a)s\n    x\n"),
    ] {
        for newline in ["\n", "\r\n", "\r"] {
            if newline == "\n" || text.contains('\n') {
                let found = edited(name, &text.replace('\n', newline), edit);
                assert_eq!(found.unwrap(), expected.replace('\n', newline), "{edit} in {text:?}");
            }
        }
    }
}

#[test]
#[rustfmt::skip]
fn an_edit_that_a_reader_would_misread_is_refused() {
    for (name, text, edit, reason) in [
        ("a.ini", "[s]\na = 1\n", "s.a=x;y", "PHP needs quotes"),
        ("a.ini", "[s]\na = 1\n", "s.a=5%", "reads `%%` as `%`"),
        ("a.ini", "[s]\na = 1\n", "s.A=1", "in another case"),
        ("a.ini", "[s]\na = 1\n", "a=2", "outside a section"),
        ("a.ini", "[s]\na = 1\n  b = 2\n", "s.a=3", "disagree"),
        ("a.ini", "[s]\na = 1\n  b = 2\n", "s.a", "disagree"),
        ("a.ini", "[s]\na = x ;y\n", "s.a=3", "the comment on its line"),
        ("a.ini", "[s]\na = 1\n[s]\n", "s.a=3", "occurs again"),
        ("tox.ini", "[s]\na = 1\n", "s.a= x", "in any form"),
        ("setup.cfg", "[s]\na = 1\n", "s.a= x", "configparser would misread this value in any form, because it has a space"),
        ("grafana.ini", "[s]\na = 1\n", "s.a=x#y", "`#` or `;` would start a comment"),
        ("setup.cfg", "[s]\na = 1\n", "s.a=%(A)s/y", "refer to itself"),
        ("setup.cfg", "[DEFAULT]\nb = %(a)s\n[s]\na = 1\n", "s.a=%(b)s", "refer to itself"),
        ("setup.cfg", "[s]\n\u{c4} = 1\n", "s.\u{e4}=2", "in another case"),
        ("php.ini", "", "yes=1", "name of a key"),
        ("a.properties", "a=1\n#---\na=2\n", "a=3", "several of the documents"),
    ] {
        let error = edited(name, text, edit).unwrap_err();
        assert!(error.kind == Kind::Refused && error.message.contains(reason), "{edit}: {error}");
    }
}

const PIECES: &str = r#"([ab]|[ab]|\n|\n|\r\n| |  |=| = |:|;|#|!|"|'|\\|%|%%|\[s\]|\[\]|\.|é|\\u00e9|\u{a0}|\u{2003}|\u{85}|\x0c|pwd){0,24}"#;

fn names() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["a.properties", "a.ini", "php.ini", "setup.cfg"][..])
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn any_text_is_kept_and_an_edit_writes_its_value_or_is_refused(
        name in names(), text in PIECES, value in PIECES,
    ) {
        let text = if name == "setup.cfg" { format!("[s]\n{text}") } else { text };
        let Ok(document) = parse(name, &text) else { return Ok(()) };
        prop_assert_eq!(document.content().unwrap(), Content::new(&text));
        let mut secrets = Secrets::default();
        secrets.collect_from_document(&Classifier::default(), &document);
        let redactor = Redactor::new(Classifier::default(), &secrets, &PastSecrets::default());
        let (shown, masks) = redactor.file(&document);
        prop_assert_eq!(masks.is_empty(), shown.as_str() == text);
        prop_assert_eq!(line_ranges(shown.as_str()).count(), line_ranges(&text).count());
        let op = EditOp::Literal(Value::new(&value));
        for key in document.entries.iter().map(|entry| &*entry.key).chain(["s.new"]) {
            match document.clone().edit(key, &op) {
                Ok(edited) => {
                    let found = edited.unexpanded_value(edited.get(key).unwrap());
                    prop_assert_eq!(found.expose(), value.as_str());
                    prop_assert!(document.entries.iter().all(|entry| edited.has(&entry.key)));
                }
                // A word alone below a long value counts as the rest of that value.
                Err(error) => prop_assert!(
                    name != "a.properties"
                        || !document.unparsed_lines.is_empty()
                        || document.entries.iter().skip(1).any(|entry| entry.value.is_empty()),
                    "{error}"
                ),
            }
        }
    }

    #[test]
    fn a_batch_gives_the_same_values_as_single_edits(
        name in names(),
        edits in prop::collection::vec(("[stu]\\.[a-d]", prop::option::of("[12]|x y|")), 2..10),
    ) {
        let document = parse(name, "[s]\ns.a = 1\na = 1\nb = 2\na = 3\n[t]\n# c\nc = 4").unwrap();
        let op = |text: Option<String>| text.map_or(EditOp::Unset, |it| EditOp::Literal(Value::new(it)));
        let edits: Vec<_> = edits.into_iter().map(|(key, text)| (key, op(text))).collect();
        let single = edits.iter().fold(document.clone(), |it, (key, op)| it.edit(key, op).unwrap());
        prop_assert_eq!(values(&document.edit_all(&edits).unwrap()), values(&single));
    }
}
