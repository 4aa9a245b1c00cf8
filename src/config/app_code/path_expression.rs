//! Computes the path that an expression names, such as `path.join(__dirname, "..", ".env")` or
//! `BASE_DIR / ".env"`. An expression that it does not know has no result.

use super::tokens::Token::{self, Sign, Text, Word};
use super::tokens::{is_word_character, items, split, split_last_brackets, tokenize};

/// Limits the work for one call, also if names are defined through each other.
const MAX_STEPS: usize = 100;
/// How many places are searched for the definition of a name.
const MAX_USES: usize = 500;
/// The longest type that a declaration can have between its name and its `=`.
const MAX_TYPE_LENGTH: usize = 100;
/// The endings of the variables that select an environment, such as `NODE_ENV`.
const MODE_ENDINGS: [&str; 4] = ["ENV", "ENVIRONMENT", "MODE", "STAGE"];

/// The environment variable that is a part of a file's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModeVariable {
    pub name: String,
    /// What the code uses if the variable is not set.
    pub default: Option<String>,
}

/// Each result is relative to the app's directory. `{env}` in it stands for `mode_variable`.
pub struct PathEvaluator<'a> {
    code: &'a str,
    /// The path of the source file.
    source: &'a str,
    steps: usize,
    pub mode_variable: Option<ModeVariable>,
}

impl<'a> PathEvaluator<'a> {
    pub fn new(code: &'a str, source: &'a str) -> Self {
        Self { code, source, steps: 0, mode_variable: None }
    }

    /// The paths of a list, or the one path of any other expression.
    pub fn paths(&mut self, tokens: &[Token]) -> Option<Vec<String>> {
        self.step()?;
        match (tokens, split_last_brackets(tokens)) {
            (_, Some(([], list))) => items(list).into_iter().map(|item| self.path(item)).collect(),
            ([Word(name)], _) => self.paths(&self.definition(name)?),
            _ => Some(vec![self.path(tokens)?]),
        }
    }

    fn step(&mut self) -> Option<()> {
        self.steps += 1;
        (self.steps <= MAX_STEPS).then_some(())
    }

    fn path(&mut self, tokens: &[Token]) -> Option<String> {
        self.step()?;
        let is_or = |token: Token| matches!(token, Sign('|' | '?') | Word("or"));
        if let [first, default] = split(tokens, is_or)[..] {
            return self.variable(variable_name(first)?, Some(default));
        }
        for (sign, separator) in [('+', ""), ('/', "/")] {
            let parts = split(tokens, |token| token == Sign(sign));
            if parts.len() > 1 {
                return self.join(&parts, separator);
            }
        }
        if let Some((function, arguments)) = split_last_brackets(tokens) {
            return self.call(function, &items(arguments));
        }
        let source = self.source;
        match tokens {
            [Text { text, opener }] => self.interpolate(text, *opener),
            [Word("__file__" | "__filename" | "__FILE__")]
            | [.., Word("meta"), _, Word("url" | "filename")] => Some(source.to_owned()),
            [Word("__dirname" | "__dir__")] | [.., Word("meta"), _, Word("dirname" | "dir")] => {
                Some(format!("{source}/.."))
            }
            [Word("Rails"), _, Word("root")] => Some(".".into()),
            [Word(name)] => self.path(&self.definition(name)?),
            [path @ .., Sign('.'), Word("parent")] => Some(self.path(path)? + "/.."),
            _ => self.variable(variable_name(tokens)?, None),
        }
    }

    /// A call of `function`, or an index into it.
    fn call(&mut self, function: &[Token], arguments: &[&[Token]]) -> Option<String> {
        let Some((Word(name), receiver)) = function.split_last() else {
            return if function.is_empty() { self.path(arguments.first()?) } else { None };
        };
        let receiver = receiver.strip_suffix(&[Sign('.')]).unwrap_or(receiver);
        if let Some(variable) = variable_name_in_call(function, arguments) {
            return self.variable(variable, arguments.get(1).copied());
        }
        match (*name, arguments) {
            ("cwd" | "getcwd", []) => Some(".".into()),
            ("resolve" | "absolute" | "as_posix", []) => self.path(receiver),
            ("dirname", [path]) => Some(self.path(path)? + "/.."),
            ("parents", [[Word(index)]]) => {
                let levels = usize::from(index.parse::<u8>().ok()?) + 1;
                Some(self.path(receiver)? + &"/..".repeat(levels))
            }
            ("URL", [path, base]) => Some(self.path(base)? + "/../" + &self.path(path)?),
            ("joinpath", _) => self.join(&[&[receiver], arguments].concat(), "/"),
            ("join" | "resolve" | "Path", [_, ..]) => self.join(arguments, "/"),
            ("str" | "abspath" | "realpath" | "normpath" | "fileURLToPath", [path])
            | ("find_dotenv", [path, ..]) => self.path(path),
            _ => None,
        }
    }

    fn join(&mut self, parts: &[&[Token]], separator: &str) -> Option<String> {
        let parts: Option<Vec<_>> = parts.iter().map(|part| self.path(part)).collect();
        Some(parts?.join(separator))
    }

    fn interpolate(&mut self, mut text: &str, opener: Option<&str>) -> Option<String> {
        let mut path = String::new();
        while let Some((before, rest)) = opener.and_then(|opener| text.split_once(opener)) {
            let (expression, after) = rest.split_once('}')?;
            path += before;
            path += &self.path(&tokenize(expression, false))?;
            text = after;
        }
        Some(path + text)
    }

    /// A variable that selects no environment, such as `ENV_FILE`, is assumed not to be set.
    fn variable(&mut self, name: &str, default: Option<&[Token]>) -> Option<String> {
        let default = default.and_then(|default| self.path(default));
        if !MODE_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
            return default;
        }
        self.mode_variable = Some(ModeVariable { name: name.to_owned(), default });
        Some("{env}".into())
    }

    /// The value that the code assigns to `name`, if it does so exactly once.
    fn definition(&self, name: &str) -> Option<Vec<Token<'a>>> {
        let code = self.code;
        let mut values = code.match_indices(name).take(MAX_USES).filter_map(|(start, _)| {
            let before = code[..start].trim_end_matches([' ', '\t']);
            // After a bracket or a comma, `name=` is a named argument.
            let is_argument = before.ends_with(['(', ',', '.']);
            let after = &code[start + name.len()..];
            let is_whole_word = !code[..start].ends_with(is_word_character)
                && !after.starts_with(is_word_character);
            (is_whole_word && !is_argument).then(|| assigned_value(after))?
        });
        let value = values.next()?;
        values.next().is_none().then(|| tokenize(value, true))
    }
}

/// The code after the `=` of an assignment. `code` starts after the name, and may declare a type.
pub fn assigned_value(code: &str) -> Option<&str> {
    let code = code.trim_start_matches(' ');
    let end = if code.starts_with(':') {
        code[..code.floor_char_boundary(MAX_TYPE_LENGTH)].find(['=', '\n'])?
    } else {
        0
    };
    code[end..].strip_prefix('=').filter(|value| !value.starts_with(['=', '>']))
}

/// The name in `process.env.NAME`, `os.getenv("NAME")` and the like.
fn variable_name<'a>(tokens: &[Token<'a>]) -> Option<&'a str> {
    if let [.., Word("env"), Sign('.'), Word(name)] = tokens {
        return Some(name);
    }
    let (function, arguments) = split_last_brackets(tokens)?;
    variable_name_in_call(function, &items(arguments))
}

fn variable_name_in_call<'a>(function: &[Token], arguments: &[&[Token<'a>]]) -> Option<&'a str> {
    let is_environment =
        |token: &Token| matches!(token, Word("env" | "ENV" | "environ" | "getenv"));
    match arguments.first()? {
        [Text { text, .. }] if function.iter().any(is_environment) => Some(text),
        _ => None,
    }
}
