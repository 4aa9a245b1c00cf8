//! Chooses a form of a name or a value that all possible readers of an INI file read correctly.

use super::dialect::{IniReader, Interpolation, is_read_raw, percent_reference};
use super::line::COMMENT_MARKS;
use super::php;

/// What the user means by the text of a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Text,
    /// The reader should expand the references in it.
    Template,
    /// A boolean, a number or a constant, which PHP should read without quotes.
    Keyword,
}

pub struct NewValue<'a> {
    pub text: &'a str,
    pub meaning: Meaning,
    pub section: Option<&'a str>,
    /// The raw value that it replaces.
    pub old: &'a str,
    /// The line ending and the indentation that start a continuation line.
    pub line_break: (&'a str, &'a str),
    /// Whether Python would find a value for `%(name)s`.
    pub is_defined: &'a dyn Fn(&str) -> bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Bare,
    /// Without quotes, and with `%%` for each percent sign.
    PercentDoubled,
    /// Without quotes, and with `$$` for each dollar sign.
    DollarDoubled,
    DoubleQuoted,
    SingleQuoted,
}

impl NewValue<'_> {
    /// The raw value, or else the reason why no form suits all `readers`.
    pub fn raw_for(&self, readers: &[IniReader]) -> Result<String, String> {
        use Form::*;
        // Without quotes, these would look like a comment, like Python's `%%`, or like a constant.
        let prefers_quotes = self.old.starts_with('"')
            || self.text.contains('#')
            || self.text.contains("%%")
            || self.text.split(' ').any(|word| word.contains('_') && php::may_be_constant(word));
        let forms = match self.meaning {
            Meaning::Keyword => [Bare, PercentDoubled, DoubleQuoted, SingleQuoted],
            _ if self.old.starts_with('\'') => [SingleQuoted, DoubleQuoted, Bare, PercentDoubled],
            _ if prefers_quotes => [DoubleQuoted, SingleQuoted, Bare, PercentDoubled],
            _ => [Bare, PercentDoubled, DoubleQuoted, SingleQuoted],
        };
        let forms = [&forms[..], &[DollarDoubled]].concat();
        let suits_all = |form: &&Form| readers.iter().all(|reader| self.is_read(**form, *reader));
        if let Some(form) = forms.iter().find(suits_all) {
            return Ok(self.written(*form));
        }
        let cannot_read = |reader: &&IniReader| !forms.iter().any(|it| self.is_read(*it, **reader));
        if let Some(reader) = readers.iter().find(cannot_read) {
            return Err(format!(
                "{} would misread this value in any form, because {}",
                reader.title(),
                self.obstacle_for(*reader)
            ));
        }
        // Each reader has a form of its own, and one of them is not the bare text.
        let needs = |reader: &IniReader| match reader.interpolation() {
            Interpolation::Basic => "with interpolation reads `%%` as `%` and rejects a single `%`",
            Interpolation::Extended => {
                "with interpolation reads `$$` as `$` and rejects a single `$`"
            }
            Interpolation::Off => "needs quotes around this value",
        };
        let first = readers.iter().find(|reader| !self.is_read(Bare, **reader));
        let first = first.map(|it| format!("{} {}", it.title(), needs(it))).unwrap_or_default();
        Err(format!(
            "{first}, but other programs would read that as a part of the value, and neither the \
             file nor the project shows which program reads it; write the value once in the \
             editor, in the form that your program needs"
        ))
    }

    /// What in the text keeps `reader` from reading it in any form.
    fn obstacle_for(&self, reader: IniReader) -> &'static str {
        let text = self.text;
        let is_other = reader == IniReader::Other;
        if reader == IniReader::Php {
            "a line of it ends with a double quote"
        } else if text.contains(|c: char| c.is_control() && (is_other || !"\t\n".contains(c))) {
            if is_other && text.contains('\n') {
                "it has several lines"
            } else {
                "it has a control character"
            }
        } else if text.ends_with('\n') {
            "it ends with a line break"
        } else if text.split('\n').any(|line| line.trim() != line) {
            "it has a space at the start or the end of a line"
        } else if text.contains(COMMENT_MARKS) {
            "its `#` or `;` would start a comment"
        } else if text.starts_with(['"', '\'', '`']) {
            "it starts with a quote"
        } else {
            "its backslash would start an escape"
        }
    }

    fn written(&self, form: Form) -> String {
        let text = match form {
            Form::Bare => self.text.to_owned(),
            Form::PercentDoubled => self.with_percent_doubled(),
            Form::DollarDoubled => self.with_dollar_doubled(),
            Form::SingleQuoted => return format!("'{}'", self.text),
            Form::DoubleQuoted => {
                let escaped = self.text.replace('\\', r"\\").replace('"', "\\\"");
                return match self.meaning {
                    Meaning::Template => format!("\"{escaped}\""),
                    Meaning::Text | Meaning::Keyword => {
                        format!("\"{}\"", escaped.replace("${", r"\${"))
                    }
                };
            }
        };
        let (newline, indentation) = self.line_break;
        let mut lines = text.split('\n');
        let mut raw = lines.next().unwrap_or_default().to_owned();
        for line in lines {
            raw.extend([newline, if line.is_empty() { "" } else { indentation }, line]);
        }
        raw
    }

    /// A reference to a key that exists stays a reference. Any other would be an error in Python.
    fn with_percent_doubled(&self) -> String {
        let mut doubled = String::new();
        for (at, c) in self.text.char_indices() {
            let is_live = |(name, _)| self.meaning == Meaning::Template || (self.is_defined)(name);
            if c == '%' && !percent_reference(&self.text[at..]).is_some_and(is_live) {
                doubled.push('%');
            }
            doubled.push(c);
        }
        doubled
    }

    fn with_dollar_doubled(&self) -> String {
        let doubled = self.text.replace('$', "$$");
        if self.meaning == Meaning::Template { doubled.replace("$${", "${") } else { doubled }
    }

    /// Whether `reader` gets the intended value from this `form`.
    fn is_read(&self, form: Form, reader: IniReader) -> bool {
        let text = self.text;
        let is_template = self.meaning == Meaning::Template;
        match (reader, form) {
            (IniReader::Php, Form::Bare) => {
                self.meaning == Meaning::Keyword || php::is_plain_text(text, is_template)
            }
            (IniReader::Php, Form::DoubleQuoted) => {
                !text.contains("\"\n") && !text.contains("\"\r")
            }
            (IniReader::Php, Form::SingleQuoted) => {
                let needs_expanding = is_template && text.contains("${");
                !text.is_empty() && !text.contains('\'') && !needs_expanding
            }
            (
                IniReader::Python { interpolation, has_inline_comments },
                Form::Bare | Form::PercentDoubled | Form::DollarDoubled,
            ) => {
                let is_basic = interpolation == Interpolation::Basic && !is_read_raw(self.section);
                let is_extended = interpolation == Interpolation::Extended;
                let needed = if is_basic && self.with_percent_doubled() != text {
                    Form::PercentDoubled
                } else if is_extended && self.with_dollar_doubled() != text {
                    Form::DollarDoubled
                } else {
                    Form::Bare
                };
                let is_cut = has_inline_comments
                    && (text.starts_with(COMMENT_MARKS)
                        || text.contains(" ;")
                        || text.contains(" #"));
                form == needed && !is_cut && is_plain_for_python(text)
            }
            (IniReader::Other, Form::Bare) => {
                is_plain_for_others(text)
                    && text.trim() == text
                    && !text.starts_with(['"', '\'', '`'])
            }
            (IniReader::Other, Form::DoubleQuoted | Form::SingleQuoted) => {
                // Some programs keep quotes. The old value shows that this one does not.
                self.old.starts_with(['"', '\''])
                    && is_plain_for_others(text)
                    && !text.contains(['"', '\'', '\\', '$'])
            }
            _ => false,
        }
    }
}

/// Python removes the blanks around each line, the comment lines, and the empty lines at the end.
fn is_plain_for_python(text: &str) -> bool {
    !text.ends_with('\n')
        && text.split('\n').enumerate().all(|(index, line)| {
            line.trim() == line
                && !line.contains(|c: char| c.is_control() && c != '\t')
                && (index == 0 || !line.starts_with(COMMENT_MARKS))
        })
}

fn is_plain_for_others(text: &str) -> bool {
    !text.contains(|c: char| c.is_control() || COMMENT_MARKS.contains(&c))
        && !text.contains(r"\\")
        && !text.ends_with('\\')
}

/// Gives the reason if one of `readers` would not read a new key under this `name`.
pub fn check_new_name(name: &str, readers: &[IniReader]) -> Result<(), String> {
    let array = name.strip_suffix(']').and_then(|rest| rest.split_once('['));
    let stem = array.map_or(name, |(stem, _)| stem);
    let is_valid_for = |reader: &IniReader| match reader {
        IniReader::Php => {
            !php::is_reserved_word(name)
                && !name.contains(|c| "{}|&~!()^\"'$;".contains(c))
                && !stem.contains(['[', ']'])
        }
        IniReader::Python { .. } | IniReader::Other => !name.contains(':'),
    };
    let is_valid = name.trim() == name
        && !name.starts_with(['[', '#', ';'])
        && !name.contains(|c: char| c == '=' || c.is_control());
    match readers.iter().find(|reader| !is_valid || !is_valid_for(reader)) {
        Some(reader) => Err(format!("{} would not read this as the name of a key", reader.title())),
        None => Ok(()),
    }
}

/// Gives the reason if one of `readers` would not read a new section under this `name`.
pub fn check_new_section(name: &str, readers: &[IniReader]) -> Result<(), String> {
    let is_valid_for = |reader: &IniReader| {
        !name.contains(|c: char| c == '[' || c == ']' || c.is_control())
            && (*reader != IniReader::Php || !name.contains(['"', '\'', '$', ';', '\\']))
    };
    match readers.iter().find(|reader| !is_valid_for(reader)) {
        Some(reader) => {
            Err(format!("{} would not read this as the name of a section", reader.title()))
        }
        None => Ok(()),
    }
}
