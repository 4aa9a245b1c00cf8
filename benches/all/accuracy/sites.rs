//! Finds the places in a file where a credential is assigned, or is looked up in the environment.

use std::ops::Range;

use super::files::{FileKind, Syntax, syntax_named};
use super::names::{self, Credential};
use super::pattern::{Pattern, pattern};

/// What surrounds a value, which decides the characters that it may have.
#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    /// The value has no quotes of its own, or has them in a shell or a config format.
    Plain,
    /// The value is inside this quote in a program.
    Inside(char),
    /// The value replaces an expression in a program, and needs this quote.
    Add(char),
    Url,
}

pub struct Site {
    /// Counted from 0.
    pub line: usize,
    /// The part of the line to replace.
    pub range: Range<usize>,
    pub name: String,
    pub credential: Credential,
    pub quoting: Quoting,
}

static MAY_HAVE_SITE: Pattern = pattern!(r"(?i)pass|pwd|secret|token|key|://|bearer|identified");
static ASSIGNMENT: Pattern = pattern!(
    r#"([A-Za-z_][\w.-]*)["']?\]?(?:: *(?:str|string|String|&str)| string)? *(?:=>|:=|=|:)[ \t]*()"#
);
static QUOTED: Pattern = pattern!(r#"^(?:"([^"]*)"|'([^']*)')"#);
static END_OF_EXPRESSION: Pattern = pattern!(r"^\s*($|[,;)}\]]|#|//|/?>|\.(to_|into))");
static LOOKUP: Pattern = pattern!(
    r"^((?:(?:process\.|import\.meta\.)?env\.[A-Z_0-9]+!?|",
    r#"(?:process\.env|os\.environ|ENV|\$_ENV|\$_SERVER|[\w.]*[cC]onfiguration)\[["'][\w:]+["']\]|"#,
    r"(?:env|getenv|os\.[gG]etenv|(?:os\.)?environ\.get|ENV\.fetch|System\.(?:getenv|get_env|fetch_env!)|",
    r#"Environment\.GetEnvironmentVariable)\(["']\w+["'](?:, *(?:null|nil|None))?\))"#,
    r"(?: (?:\|\||\?\?) (?:undefined|null))?)",
);
static NOTHING: Pattern = pattern!(r"^(null|nil|None)");
static REFERENCE: Pattern = pattern!(
    r"^(\$\{\{[^}]*\}\}|\{\{[^}]*\}\}|\$\{[^}]*\}|\$\w+|<%=.*?%>|%env\([\w:]+\)%|<[\w -]+>)"
);
static BARE: Pattern = pattern!(r#"^([^\s"'`$(){}\[\]<>;,&!*]*)"#);
static END_OF_WORD: Pattern = pattern!(r#"^($|\s|["'`;])"#);
static END_OF_LINE: Pattern = pattern!(r"^\s*($|#)");
static START_OF_LINE: Pattern = pattern!(r"^[\s#;]*(- )?$");
static START_OF_WORD: Pattern = pattern!(r#"(^|[\s#"'`]|--|-D)$"#);

/// A name and a literal as two arguments of a call, or a lookup and its default.
static CALL: Pattern = pattern!(
    r#"\b(?:(?i:\w*env\w*(?:\.get|\.fetch)?|define|put|setProperty|set|config))\(\s*["']([\w.:-]+)["'], *(?:default=)?["']([^"']*)["']\)|"#,
    r#"(?:env\.|ENV\[["']|env\(["'])(\w+)(?:["'][\])])?(?:\.presence)? *(?:\|\||\?\?|\?:|or) *["']([^"']*)["']|"#,
    r#"[.>](?:set|with)([A-Z]\w*)\(["']([^"']+)["']\)"#,
);
/// Forms that are the same in every kind of file.
static EMBEDDED: Pattern = pattern!(
    r#"(?:\w=|: )["']?\$\{([A-Z_0-9]+):-([^}$"']*)\}|"#,
    r#"(?:^|[;"])(Password)=([^;"'\s$]+);|;(Password)=([^;"'\s$]+)"|"#,
    r"^\s*ENV +(\w+) +([\w-]+)\s*$|",
    r"(?:USER|ROLE|user|role) .* (PASSWORD|password) '([^']+)'",
);
static XML: Pattern = pattern!(
    r#"<([\w.-]+)>([^<>]*)</|(?:key|name)=["']([\w.:-]+)["'](?: +value=["']([^"']*)["']|>([^<>]*)</)"#
);
static URL_PASSWORD: Pattern =
    pattern!(r#"[a-z]://[\w.${}<>-]*:(\$\{[^}]+\}|<[\w-]+>|[\w.%!-]+)@[\w$<\[{]"#);
static SQL_PASSWORD: Pattern = pattern!(r"(?i)identified by '([^']+)'");
static URL_PARAMETER: Pattern = pattern!(r#"https?://\S*[?&](\w+)=([\w-]+)(?:$|[&"'`\s)])"#);
static BEARER: Pattern = pattern!(
    r#"Authorization["']?\]? *(?::|=>|=|,) *["']?(?:Bearer|Token) ([\w.-]+|<[\w -]+>|\$[A-Z_]+)(?:["']|$)"#
);
static KUBERNETES_NAME: Pattern = pattern!(r#"^\s*- name: *["']?(\w+)["']?\s*$"#);
static KUBERNETES_VALUE: Pattern = pattern!(r"^\s*value: +()");
static FENCE: Pattern = pattern!(r"^\s*(?:```|~~~) *(\w*)");
static LEXER: Pattern = pattern!(r"(?i)lexer|tokeniz|pars(er|ing)|markdown|highlight|grammar");

struct Line<'a> {
    text: &'a str,
    previous: &'a str,
    next: &'a str,
    syntax: Syntax,
    kind: FileKind,
}

/// At most one site for each line.
pub fn find(path: &str, text: &str, file_syntax: Syntax, kind: FileKind) -> Vec<Site> {
    let lines: Vec<_> = text.lines().collect();
    let mut syntax = file_syntax;
    let mut sites = Vec::new();
    for (number, &text) in lines.iter().enumerate() {
        if file_syntax == Syntax::Prose
            && let Some([language]) = FENCE.groups(text).pop()
        {
            syntax = syntax_named(&text[language]).unwrap_or(Syntax::Prose);
        }
        let previous = lines[number.saturating_sub(1)];
        let is_candidate = MAY_HAVE_SITE.is_match(text) || KUBERNETES_VALUE.is_match(text);
        if text.len() > 300 || text.contains("badge") || !is_candidate {
            continue;
        }
        let next = lines[number + 1..].iter().find(|line| !END_OF_LINE.is_match(line));
        let line = Line { text, previous, next: next.unwrap_or(&""), syntax, kind };
        sites.extend(line.candidates().into_iter().find_map(|(name, range, quoting)| {
            let credential = names::credential(name)?;
            let is_lexer_token = name.to_lowercase().ends_with("token") && LEXER.is_match(path);
            let name = name.to_owned();
            (!is_lexer_token).then_some(Site { line: number, range, name, credential, quoting })
        }));
    }
    sites
}

fn is_whole_reference(value: &str) -> bool {
    REFERENCE.groups(value).pop().is_some_and(|[range]| range.end == value.len())
}

fn is_replaceable(value: &str) -> bool {
    is_whole_reference(value) || (names::stands_for_credential(value) && !value.contains('{'))
}

impl<'a> Line<'a> {
    /// Each name in the line, with the range and the quoting of its value.
    fn candidates(&self) -> Vec<(&'a str, Range<usize>, Quoting)> {
        let text = self.text;
        let mut found = Vec::new();
        for (pattern, name, quoting) in [
            (&URL_PASSWORD, "password", Quoting::Url),
            (&SQL_PASSWORD, "password", Quoting::Plain),
            (&BEARER, "token", Quoting::Plain),
        ] {
            found.extend(pattern.groups(text).into_iter().map(|[value]| (name, value, quoting)));
        }
        let mut pairs = vec![(&EMBEDDED, Quoting::Plain), (&URL_PARAMETER, Quoting::Url)];
        match self.syntax {
            Syntax::Xml => pairs.push((&XML, Quoting::Plain)),
            Syntax::Code(_) => pairs.push((&CALL, Quoting::Inside('"'))),
            _ => {}
        }
        for (pattern, quoting) in pairs {
            let groups = pattern.groups(text).into_iter();
            found.extend(groups.map(|[name, value]| (&text[name], value, quoting)));
        }
        found.retain(|(_, value, _)| is_replaceable(&text[value.clone()]));

        if let Some([name]) = KUBERNETES_NAME.groups(self.previous).pop()
            && let Some([value]) = KUBERNETES_VALUE.groups(text).pop()
            && let Some(value) = self.config_value(value.start, &END_OF_LINE)
        {
            found.push((&self.previous[name], value, Quoting::Plain));
        }
        for [name, value] in ASSIGNMENT.groups(text) {
            let value = match self.syntax {
                Syntax::Code(quote) => self.in_code(name.clone(), value.start, quote),
                _ => self.in_config(name.clone(), value.start).map(|range| (range, Quoting::Plain)),
            };
            found.extend(value.map(|(range, quoting)| (&text[name], range, quoting)));
        }
        found
    }

    fn in_code(
        &self,
        name: Range<usize>,
        start: usize,
        quote: char,
    ) -> Option<(Range<usize>, Quoting)> {
        let (before, rest) = (&self.text[..name.start], &self.text[start..]);
        let operator = &self.text[name.end..start];
        let name = &self.text[name];
        // The quote may close a string such as "token=", and the colon may belong to `a ? b : c`.
        let quotes_before = self.text[..start].matches(rest.chars().next()?).count();
        let is_vue_binding = before.ends_with([':', '@', '-']) && operator == "=";
        if operator.contains(" :") && before.contains('?')
            || is_vue_binding
            || before.ends_with("/:")
        {
            return None;
        }
        if let Some([value]) = QUOTED.groups(rest).pop() {
            let literal = &rest[value.clone()];
            let is_site = quotes_before.is_multiple_of(2)
                && END_OF_EXPRESSION.is_match(&rest[value.end + 1..])
                && is_replaceable(literal)
                && names::stands_for_credential_in_code(name, literal, self.kind);
            let quoting = Quoting::Inside(rest.chars().next()?);
            return is_site.then_some((start + value.start..start + value.end, quoting));
        }
        let is_setting = matches!(self.kind, FileKind::Config) && !self.text.contains("function");
        let [value] =
            LOOKUP.groups(rest).pop().or(NOTHING.groups(rest).pop().filter(|_| is_setting))?;
        let quote = self.text.chars().find(|letter| ['"', '\''].contains(letter)).unwrap_or(quote);
        let is_site = END_OF_EXPRESSION.is_match(&rest[value.end..])
            && !self.next.trim_start().starts_with(['?', '|', '&', '.']);
        is_site.then_some((start..start + value.end, Quoting::Add(quote)))
    }

    fn in_config(&self, name: Range<usize>, start: usize) -> Option<Range<usize>> {
        let (before, rest) = (&self.text[..name.start], &self.text[start..]);
        let operator = &self.text[name.end..start];
        let starts_line = START_OF_LINE.is_match(before.trim_end_matches(['"', '\'']));
        let is_variable = names::is_upper_case(&self.text[name]);
        let is_quoted = QUOTED.is_match(rest);
        if self.syntax == Syntax::Properties && starts_line && operator.contains('=') {
            return self.config_value(start, &END_OF_LINE);
        }
        if operator == "=" {
            let is_word = START_OF_WORD.is_match(before)
                && (is_variable || starts_line || before.ends_with("--") || is_quoted);
            let is_text = rest.starts_with('`') || (rest.is_empty() && !is_variable);
            return self.config_value(start, &END_OF_WORD).filter(|_| is_word && !is_text);
        }
        if is_quoted && (starts_line || operator.starts_with('"')) {
            return self.config_value(start, &END_OF_EXPRESSION);
        }
        // A YAML key without a value starts a mapping or declares a name, and is no site.
        let is_yaml = self.syntax == Syntax::Yaml || (self.syntax == Syntax::Prose && is_variable);
        let has_value = operator.starts_with(": ") && !END_OF_LINE.is_match(rest);
        self.config_value(start, &END_OF_LINE).filter(|_| is_yaml && starts_line && has_value)
    }

    /// The value at `start` without its quotes, if `end` matches what follows it.
    fn config_value(&self, start: usize, end: &Pattern) -> Option<Range<usize>> {
        let rest = &self.text[start..];
        let [value] =
            [&QUOTED, &REFERENCE, &BARE].iter().find_map(|form| form.groups(rest).pop())?;
        // A value starts at 1 exactly if it has quotes.
        let after = &rest[value.end + value.start..];
        let is_site = end.is_match(after)
            && is_replaceable(&rest[value.clone()])
            && (value.end > 0 || !rest.starts_with(['"', '\'']))
            && !rest.starts_with(['#', '=']);
        is_site.then_some(start + value.start..start + value.end)
    }
}
