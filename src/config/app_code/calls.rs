//! Finds the calls that load dotenv files in one source file.

use super::path_expression::{ModeVariable, PathEvaluator, assigned_value};
use super::tokens::Token::{self, Sign, Word};
use super::tokens::{is_word_character, items, split_last_brackets, tokenize};

/// No app has more calls in one file. The limit bounds the work for any other text.
const MAX_CALLS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Library {
    /// `dotenv.config({ path, override })`
    JavaScript,
    /// `import "dotenv/config"`, and Ruby's `require "dotenv/load"`
    Import,
    /// `load_dotenv(path, override=True)`, and django-environ's `read_env(path, overwrite=True)`
    Python,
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
    ("read_env(", Library::Python),
    ("env_file", Library::Pydantic),
    ("Dotenv.load(", Library::Ruby),
    ("Dotenv.overload(", Library::RubyOverload),
    ("Dotenv.overwrite(", Library::RubyOverload),
    ("dotenv/load", Library::Import),
];

#[derive(Debug)]
pub struct LoadCall {
    /// From lowest to highest priority, relative to the app's directory. `None` for the library's
    /// default file, and if the files cannot be known without running the code.
    pub paths: Option<Vec<String>>,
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
    found.into_iter().filter_map(read).collect()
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
    if before.ends_with(is_word_character) || is_comment(line) {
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
    // A call that may not run says nothing certain about the files.
    if is_conditional(before) {
        return Some(LoadCall { paths: None, mode_variable: None, overrides: false });
    }
    let mut evaluator = PathEvaluator::new(code, source);
    let mut paths = path_arguments(library, &arguments)
        .into_iter()
        .map(|argument| evaluator.paths(argument))
        .collect::<Option<Vec<_>>>()
        .map(|lists| lists.concat());
    if paths.is_none() {
        return Some(LoadCall { paths, mode_variable: None, overrides: false });
    }
    paths.take_if(|paths| paths.is_empty());
    if let Some(paths) = paths.as_mut().filter(|_| !overrides && library != Library::Pydantic) {
        paths.reverse();
    }
    Some(LoadCall { paths, mode_variable: evaluator.mode_variable, overrides })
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
        Library::Python | Library::Pydantic => {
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

/// Whether the statement at the end of `code` is inside a condition, judged by the indentation.
/// A check that the file exists does not count, because a missing layer is skipped anyway.
fn is_conditional(code: &str) -> bool {
    const KEYWORDS: [&str; 9] =
        ["if", "elif", "elsif", "else", "unless", "case", "when", "except", "catch"];
    let is_condition = |line: &str| {
        let mut words = line.split(|character| !is_word_character(character));
        (words.any(|word| KEYWORDS.contains(&word)) || line.contains("&&") || line.contains(" ? "))
            && !["exist", "is_file", "isfile", "__main__"].iter().any(|word| line.contains(word))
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
    is_condition(own_line) || enclosing.any(is_condition)
}
