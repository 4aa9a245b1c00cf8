//! Docker and django-environ, which read a file line by line. Neither knows a value of several
//! lines, or a comment after a value.

use super::assignment::{Assignment, inside_quotes, remove_backslashes};
use crate::format::Template;
use crate::format::dotenv::loader::LoaderResult;
use crate::format::template::Part;
use crate::value::Value;

/// Docker fails on a line that does not fit into a buffer of this size.
const DOCKER_LINE_LIMIT: usize = 64 * 1024;

/// The characters at which Python's `splitlines` ends a line.
const PYTHON_LINE_ENDS: [char; 10] =
    ['\n', '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];

/// Docker takes everything after the `=` as it is, including quotes.
pub fn read_docker(assignment: &Assignment) -> LoaderResult {
    let line = assignment.rest.lines().next().unwrap_or("");
    let fits = assignment.before_value.len() + line.len() + "\r\n".len() <= DOCKER_LINE_LIMIT;
    match assignment.around_equals() {
        Some((name, spaces)) if fits && name.trim_start() == assignment.key => {
            LoaderResult::Value(Template::literal(&[spaces, line].concat()))
        }
        _ => LoaderResult::Refused,
    }
}

pub fn read_django_environ(assignment: &Assignment) -> LoaderResult {
    let Some((name, spaces)) = assignment.around_equals() else { return LoaderResult::Skipped };
    let is_key = name.strip_prefix("export ").unwrap_or(name) == assignment.key;
    if !is_key || !assignment.has_plain_key("") || assignment.follows_bom {
        return LoaderResult::Skipped;
    }
    let line = [spaces, assignment.rest.split(PYTHON_LINE_ENDS).next().unwrap_or("")].concat();
    // It removes single quotes, and then also double quotes that were inside them.
    let text = inside_quotes(&line, '\'').unwrap_or(&line);
    let text = match inside_quotes(text, '"') {
        Some(inside) => remove_backslashes(inside, "nrt"),
        None => text.to_owned(),
    };
    // After a leading `$`, the whole value is the name of another variable.
    LoaderResult::Value(match text.strip_prefix('$') {
        Some(name) => Template::from_parts(vec![Part::Plain(Value::new(name))], String::new()),
        None => Template::literal(&text),
    })
}
