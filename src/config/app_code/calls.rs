//! Finds the calls that load dotenv files in one source file.

use super::path_expression::{ModeVariable, PathEvaluator, assigned_value};
use super::tokens::Token::{self, Sign, Word};
use super::tokens::{is_word_character, items, split_last_brackets, tokenize};

/// No app has more calls in one file. The limit bounds the work for any other text.
const MAX_CALLS: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Library {
    /// `dotenv.config({ path, override })`
    JavaScript,
    /// `import "dotenv/config"`, and Ruby's `require "dotenv/load"`
    Import,
    /// `load_dotenv(path, override=True)`
    Python,
    /// `read_env(path, overwrite=True)`
    DjangoEnviron,
    /// `env_file = (...)`, where a later file overrides an earlier file
    Pydantic,
    /// `Dotenv.load(path, ...)`
    Ruby,
    RubyOverload,
}

const MARKERS: [(&str, Library); 9] = [
    ("config(", Library::JavaScript),
    ("dotenv/config", Library::Import),
    ("load_dotenv(", Library::Python),
    ("read_env(", Library::DjangoEnviron),
    ("env_file", Library::Pydantic),
    ("Dotenv.load(", Library::Ruby),
    ("Dotenv.overload(", Library::RubyOverload),
    ("Dotenv.overwrite(", Library::RubyOverload),
    ("dotenv/load", Library::Import),
];

#[derive(Debug, Default, PartialEq, Eq)]
pub enum Paths {
    /// The call has no path, so the library reads `.env`.
    #[default]
    Default,
    /// From lowest to highest priority, relative to the app's directory.
    Known(Vec<String>),
    /// The path is computed, or the call may not run.
    Unknown,
}

#[derive(Debug, Default)]
pub struct LoadCall {
    /// Where the call starts in the code.
    pub offset: usize,
    pub paths: Paths,
    pub mode_variable: Option<ModeVariable>,
    /// Whether the files override the variables that are already set.
    pub overrides: bool,
}

/// The calls in `code`, in their order. `source` is its path, relative to the app's directory.
pub fn find_calls(code: &str, source: &str) -> Vec<LoadCall> {
    if !["dotenv", "Dotenv", "read_env", "env_file"].iter().any(|word| code.contains(word)) {
        return Vec::new();
    }
    let mut found = Vec::new();
    for (marker, library) in MARKERS {
        let starts = code.match_indices(marker).map(|(start, _)| start).take(MAX_CALLS);
        found.extend(starts.map(|start| (start, start + marker.len(), library)));
    }
    found.sort_by_key(|(start, ..)| *start);
    let read = |(start, end, library)| read_call(code, source, start, end, library);
    let mut calls: Vec<_> = found.iter().copied().filter_map(read).take(MAX_CALLS).collect();
    // With several settings classes, it is not known which of them the app uses.
    let is_class = |(start, _, library): &&(usize, usize, Library)| {
        *library == Library::Pydantic && calls.iter().any(|call| call.offset == *start)
    };
    if found.iter().filter(is_class).count() > 1
        && calls.iter().any(|call| call.paths != calls[0].paths)
    {
        calls.iter_mut().for_each(|call| call.paths = Paths::Unknown);
    }
    calls
}

fn read_call(
    code: &str,
    source: &str,
    start: usize,
    end: usize,
    library: Library,
) -> Option<LoadCall> {
    let before = &code[..start];
    let line = before.rsplit('\n').next().unwrap_or_default();
    if before.ends_with(is_word_character) || is_comment(line) || is_in_block_comment(before) {
        return None;
    }
    let tokens = match library {
        Library::JavaScript if !is_dotenv_config(code, line) => return None,
        Library::Import => Vec::new(),
        Library::Pydantic if !code.contains("BaseSettings") => return None,
        Library::Pydantic => tokenize(assigned_value(&code[end..])?, true),
        _ => tokenize(&code[end..], false),
    };
    let arguments = match split_last_brackets(&tokens) {
        Some(([], fields)) if library == Library::JavaScript => items(fields),
        _ => items(&tokens),
    };
    let overrides = library == Library::RubyOverload
        || matches!(
            named_argument(&arguments, &["override", "overwrite"]),
            Some([Word("true" | "True")])
        );
    let mut evaluator = PathEvaluator::new(code, source);
    let lists = path_arguments(library, &arguments).into_iter().map(|list| evaluator.paths(list));
    let own_line = line.to_owned() + code[start..].split('\n').next().unwrap_or_default();
    let paths = match lists.collect::<Option<Vec<_>>>().map(|lists| lists.concat()) {
        // django-environ looks beside the file that calls it.
        Some(paths) if paths.is_empty() && library == Library::DjangoEnviron => {
            Paths::Known(vec![format!("{source}/../.env")])
        }
        // A condition around such a call usually means "not in production".
        Some(paths) if paths.is_empty() => Paths::Default,
        Some(mut paths) if !is_conditional(before, &own_line) => {
            if !overrides && library != Library::Pydantic {
                paths.reverse();
            }
            Paths::Known(paths)
        }
        _ => Paths::Unknown,
    };
    Some(LoadCall { offset: start, paths, mode_variable: evaluator.mode_variable, overrides })
}

/// Whether the `config(` after `line` is dotenv's function. Many other objects have such a method.
fn is_dotenv_config(code: &str, line: &str) -> bool {
    match line.strip_suffix('.') {
        Some(receiver) => {
            let last_word = receiver.rsplit([' ', '=', ';']).next().unwrap_or_default();
            last_word.to_lowercase().contains("dotenv")
        }
        None => code.lines().any(|line| {
            line.contains("dotenv") && line.split(['{', '}']).nth(1).is_some_and(has_config)
        }),
    }
}

fn has_config(imported_names: &str) -> bool {
    imported_names.split(',').any(|name| name.trim() == "config")
}

fn path_arguments<'t, 'a>(library: Library, arguments: &[&'t [Token<'a>]]) -> Vec<&'t [Token<'a>]> {
    let is_positional = |tokens: &&[Token]| !matches!(tokens, [Word(_), Sign('=' | ':'), ..]);
    let mut positional = arguments.iter().copied().filter(is_positional);
    match library {
        Library::JavaScript => {
            // `{ path }` is short for `{ path: path }`.
            let short = || positional.find(|tokens| matches!(tokens, [Word("path")]));
            Vec::from_iter(named_argument(arguments, &["path"]).or_else(short))
        }
        Library::Python | Library::DjangoEnviron | Library::Pydantic => {
            let named = || named_argument(arguments, &["dotenv_path", "env_file"]);
            Vec::from_iter(positional.next().or_else(named))
        }
        _ => positional.collect(),
    }
}

fn named_argument<'t, 'a>(
    arguments: &[&'t [Token<'a>]],
    names: &[&str],
) -> Option<&'t [Token<'a>]> {
    arguments.iter().find_map(|argument| match argument {
        [Word(name), Sign('=' | ':'), value @ ..] if names.contains(name) => Some(value),
        _ => None,
    })
}

fn is_comment(line: &str) -> bool {
    ["//", "#", "/*"].iter().any(|mark| line.contains(mark)) || line.trim_start().starts_with('*')
}

/// Whether the end of `code` is inside `/* */`, or inside a Python string in triple quotes.
fn is_in_block_comment(code: &str) -> bool {
    let since_last_end = code.rsplit("*/").next().unwrap_or_default();
    since_last_end.lines().any(|line| line.trim_start().starts_with("/*"))
        || code.matches("\"\"\"").count() % 2 == 1
}

/// Whether the statement at the end of `code`, on the line `statement`, is inside a condition, judged
/// by the indentation. A check that the file exists does not count, because a missing layer is
/// skipped anyway.
fn is_conditional(code: &str, statement: &str) -> bool {
    const KEYWORDS: [&str; 9] =
        ["if", "elif", "elsif", "else", "unless", "case", "when", "except", "catch"];
    let is_condition = |line: &str| {
        let has_any = |parts: &[&str]| parts.iter().any(|part| line.contains(part));
        let mut words = line.split(|character| !is_word_character(character));
        // A line that starts with `)` ends a condition of several lines.
        has_any(&["&&", " and ", " ? "])
            || line.trim_start().starts_with(')')
            || words.any(|word| KEYWORDS.contains(&word))
                && !has_any(&["exist", "is_file", "isfile", "__main__"])
    };
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let mut lines = code.rsplit('\n');
    let own_line = lines.next().unwrap_or_default();
    let mut depth = indentation(own_line);
    let mut enclosing = lines.filter(|line| {
        let is_outer = indentation(line) < depth && !line.trim().is_empty();
        if is_outer {
            depth = indentation(line);
        }
        is_outer
    });
    is_condition(statement) || enclosing.any(is_condition)
}
