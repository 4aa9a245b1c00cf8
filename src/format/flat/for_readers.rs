//! Fits reading and editing to the programs that the project suggests as readers of a flat file. The parser
//! does not know them, so it may have read the file in another way than they do.

use super::edit::{OTHER_READING, edit};
use super::ini::{Dialect, IniReader, Style, is_keyword_in_place_of, parse_in_style};
use super::values::{COLON_MARK, DISPUTED_LINES, raw_for, refusal};
use crate::error::{Error, Kind, Result};
use crate::format::{Document, EditOp, Type};
use crate::value::Value;

impl Document {
    /// This INI file as its app reads it. `None` if its possible readers, which include those
    /// `in_project`, do not share one dialect.
    pub fn as_read_by(&self, in_project: &[IniReader]) -> Option<Self> {
        let style = self.flat.as_ref()?.ini.filter(|_| !self.is_encrypted_by_other_tool())?;
        let readers = style.readers(in_project);
        let first = *readers.first()?;
        let dialect = first.dialect();
        if in_project.is_empty() || readers.iter().any(|reader| reader.dialect() != dialect) {
            return None;
        }
        let mut style = Style { dialect, ..style };
        if readers.iter().all(|reader| *reader == first) {
            style.named_reader = Some(first);
            style.interpolation = Some(first.interpolation());
        }
        parse_in_style(self, style).ok()
    }

    /// `op` in a form that writes what suits the readers `in_project`, also when it is applied
    /// later without that knowledge. This is for a `.properties` or INI file.
    pub fn edit_for_readers(
        &self,
        key: &str,
        op: &EditOp,
        in_project: &[IniReader],
    ) -> Result<EditOp> {
        self.check_readers_agree(key, in_project)?;
        let (Some(flat), Some(text)) = (&self.flat, op.text()) else { return Ok(op.clone()) };
        check_type(self, key, op)?;
        let raw = raw_for(self, flat, key, op, in_project)?;
        let is_for_python = flat.ini.is_some_and(|style| {
            style.readers(in_project).iter().all(|reader| reader.dialect() == Dialect::Python)
        });
        // Until the file shows that it is Python's, git env may read a comment from the `#`.
        let may_be_cut = is_for_python
            && raw.contains('#')
            && flat.ini.is_some_and(|style| style.dialect != Dialect::Python);
        if !may_be_cut && raw_for(self, flat, key, op, &[]).is_ok_and(|default| default == raw) {
            return Ok(op.clone());
        }
        let mut ops = vec![EditOp::Raw(Value::new(&raw))];
        if is_for_python {
            ops.push(EditOp::Raw(Value::new([COLON_MARK, &raw].concat())));
        }
        // Python alone undoes `$$`, so such a value is right although git env reads it as written.
        let mut only_for_python = None;
        for op in ops {
            match edit(self, flat, key, &op) {
                Ok(edited)
                    if edited.get(key).and_then(|it| it.template.as_literal()) == Some(text) =>
                {
                    return Ok(op);
                }
                Ok(_) if is_for_python => only_for_python = only_for_python.or(Some(op)),
                Err(error) if !is_for_python || error.kind != Kind::Refused => return Err(error),
                _ => {}
            }
        }
        only_for_python.ok_or_else(|| refusal(self, key, OTHER_READING))
    }

    /// Fails if a possible reader of an INI file finds `key` on other lines than git env does.
    pub fn check_readers_agree(&self, key: &str, in_project: &[IniReader]) -> Result<()> {
        let Some(style) = self.flat.as_ref().and_then(|flat| flat.ini) else { return Ok(()) };
        let text = self.text.expose();
        // Most files have neither an indented line nor a long value, and need no second parse.
        if !text.split(['\n', '\r']).any(|line| line.starts_with([' ', '\t']))
            && !self.entries.iter().any(|entry| text[entry.value.clone()].contains(['\n', '\r']))
        {
            return Ok(());
        }
        // As in PHP, indentation means nothing to the libraries of other languages.
        let layout_of = |reader: &IniReader| match reader.dialect() {
            Dialect::Python => Dialect::Python,
            Dialect::Php | Dialect::Unknown => Dialect::Php,
        };
        let readers = style.readers(in_project);
        for dialect in [Dialect::Php, Dialect::Python] {
            if dialect == style.dialect || !readers.iter().any(|it| layout_of(it) == dialect) {
                continue;
            }
            let entries = parse_in_style(self, Style { dialect, ..Style::default() })?.entries;
            let spans = entries.iter().filter(|entry| entry.key == key).map(|entry| &entry.span);
            if !spans.eq(self.entries_of(key).map(|entry| &entry.span)) {
                return Err(refusal(self, key, DISPUTED_LINES));
            }
        }
        Ok(())
    }

    /// Whether `text` would be written to an INI file as one of PHP's booleans or constants.
    pub fn takes_for_php_keyword(&self, key: &str, text: &Value) -> bool {
        let old = self.get(key).map(|entry| &self.text.expose()[entry.value.clone()]);
        self.flat.as_ref().is_some_and(|flat| flat.ini.is_some())
            && is_keyword_in_place_of(text.expose(), old)
    }

    /// Whether `op` adds a key with a word such as `no`, which PHP does not read as text.
    pub fn adds_php_boolean(&self, key: &str, op: &EditOp, in_project: &[IniReader]) -> bool {
        let style = self.flat.as_ref().and_then(|flat| flat.ini).filter(|it| !it.ignores_sections);
        let is_word = |text: &str| text.len() <= "false".len() && !text.starts_with("E_");
        matches!(op, EditOp::Literal(text) if is_word(text.expose()) && is_keyword_in_place_of(text.expose(), None))
            && style.is_some_and(|style| style.readers(in_project) == [IniReader::Php])
            && !self.has(key)
    }

    /// Whether Java would read the byte order mark of a `.properties` file as a part of `key`.
    pub fn is_joined_to_bom(&self, key: &str) -> bool {
        self.flat.as_ref().is_some_and(|flat| flat.ini.is_none())
            && self.encoding.has_bom()
            && self.get(key).is_some_and(|entry| entry.span.start == 0)
    }
}

fn check_type(document: &Document, key: &str, op: &EditOp) -> Result<()> {
    let message = match op {
        EditOp::Typed(Type::Bool, text) if !is_keyword_in_place_of(text.expose(), None) => {
            format!("the value for {key} is not a boolean")
        }
        EditOp::Typed(Type::Number, text) if text.expose().parse::<f64>().is_err() => {
            format!("the value for {key} is not a number")
        }
        EditOp::Typed(Type::Json, _) => format!("{} cannot hold a list or a map", document.path),
        _ => return Ok(()),
    };
    Err(Error::new(Kind::Usage, message))
}
