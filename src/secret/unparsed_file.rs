//! Collects the secrets of a config file that has a syntax error. Without a grammar, a value is
//! whatever follows a name and a `=` or `:`.

use std::sync::LazyLock;

use regex::Regex;

use super::classify::Classifier;
use super::collection::Secrets;
use crate::value::Value;

/// Matches a name and a value. After a quoted name, as in JSON, the line can have more of them.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r#""(?:[^"\\]|\\.)*"|'[^']*'"#;
    let name = "[A-Za-z0-9_.-]+";
    let pattern = format!(
        r#"["']({name})["'][ \t]*[=:][ \t]*({quoted})|({name})[ \t]*[=:][ \t]*({quoted}|[^ \t{{\[].*)"#
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

impl Secrets {
    /// Collects the values in `text` that are secret by their names or their shapes.
    pub fn collect_from_unparsed_file(&mut self, classifier: &Classifier, text: &Value) {
        let lines = text.expose().split(['\n', '\r']).map(str::trim);
        for line in lines.filter(|line| !line.starts_with(['#', ';', '!'])) {
            for (_, [name, written]) in ASSIGNMENT.captures_iter(line).map(|it| it.extract()) {
                let unquoted = ['"', '\'']
                    .into_iter()
                    .find_map(|quote| written.strip_prefix(quote)?.strip_suffix(quote));
                // The format decides whether a comment can follow a value, so both readings count.
                let before_comment = [" #", " ;"]
                    .into_iter()
                    .find_map(|mark| Some(written.split_once(mark)?.0.trim_end()));
                let values =
                    unquoted.map_or([Some(written), before_comment], |it| [Some(it), None]);
                for value in values.into_iter().flatten() {
                    self.collect_from_value(classifier, name, &Value::new(value));
                }
            }
        }
    }
}
