//! Finds the calls that validate the environment in a JavaScript file: zod's `parse`, t3-env's
//! `createEnv` and envalid's `cleanEnv`.

use std::collections::{BTreeMap, BTreeSet};

use super::javascript_syntax::{Member, Module, Tokens};
use super::schema::{Field, Positions, Presence, Schema};
use super::{envalid, zod};
use crate::config::tokens::Token::{Sign, Text, Word};
use crate::config::tokens::{
    Dialect, depth_after, items, split, split_first_brackets, split_last_brackets, tokenize_file,
};
use crate::fs::TreePath;

/// No app validates its environment more often in one file. The limit bounds the work.
const MAX_CALLS: usize = 32;
/// How far after a failed validation the `throw` or the exit may be.
const MAX_TOKENS_TO_EXIT: usize = 1000;
/// Vite adds these to `import.meta.env`.
const VITE_VARIABLES: [&str; 5] = ["BASE_URL", "DEV", "MODE", "PROD", "SSR"];

type FieldReader<'a> = fn(&Module<'a>, Tokens<'a>) -> Option<Field>;

pub fn javascript_schemas(file: &TreePath, code: &str) -> Vec<Schema> {
    let contains = |word: &str| memchr::memmem::find(code.as_bytes(), word.as_bytes()).is_some();
    let (has_t3, has_envalid) = (contains("@t3-oss/env"), contains("envalid"));
    if !(has_t3 || has_envalid || (contains("zod") && contains(".env"))) {
        return Vec::new();
    }
    let tokens = tokenize_file(code, Dialect::JavaScript);
    let reader = Reader { file, module: Module::new(&tokens), positions: Positions::new(code) };
    let is_call = |tokens: Tokens| match tokens {
        [Word("createEnv"), Sign('('), ..] => has_t3,
        [Word("cleanEnv"), Sign('('), ..] => has_envalid,
        [Word("parse" | "safeParse"), Sign('('), Sign('{') | Word(_), ..] => true,
        _ => false,
    };
    let statements = reader.module.statements.iter().enumerate();
    let calls = statements.flat_map(|(index, statement)| {
        (0..statement.len()).filter(|at| is_call(&statement[*at..])).map(move |at| (index, at))
    });
    calls.take(MAX_CALLS).filter_map(|(index, at)| reader.read_call(index, at)).collect()
}

struct Reader<'a> {
    file: &'a TreePath,
    module: Module<'a>,
    positions: Positions<'a>,
}

impl<'a> Reader<'a> {
    /// Reads the call whose name is the token `at` of the statement `index`.
    fn read_call(&self, index: usize, at: usize) -> Option<Schema> {
        let (before, call) = self.module.statements[index].split_at(at);
        let (arguments, after) = split_first_brackets(&call[1..], '(')?;
        let mut schema = match (call[0], &items(arguments)[..]) {
            (Word("createEnv"), [options]) => self.read_t3(options)?,
            (Word("cleanEnv"), [input, validators, options @ ..]) => {
                let fields = self.fields(self.module.members(validators)?, envalid::field);
                // A reporter replaces the exit that envalid would make.
                let is_enforced = options.iter().all(|options| {
                    self.module.options(options).is_some_and(|it| !it.contains_key("reporter"))
                });
                Schema::new(self.file, self.fed_by(input, fields, false), is_enforced)
            }
            (Word("parse" | "safeParse"), [input, ..]) => {
                let members = zod::object_members(&self.module, receiver(before)?, 0)?;
                let fields = self.fields(members, zod::field);
                Schema::new(self.file, self.fed_by(input, fields, false), true)
            }
            _ => return None,
        };
        let later = self.module.statements[index + 1..].iter().copied().flatten();
        let rest: Vec<_> = after.iter().chain(later).copied().take(MAX_TOKENS_TO_EXIT).collect();
        if call[0] == Word("safeParse") {
            schema.is_enforced &= stops_after_failure(&rest);
        }
        if before.contains(&Word("try")) {
            schema.is_enforced &= stops_in_catch(&rest);
        }
        // The caller of an async function may handle its failure in many ways.
        schema.is_enforced &= !is_conditional(before) && !before.contains(&Word("async"));
        if schema.is_enforced && is_in_function(before) {
            let function = function_name(before);
            schema.is_enforced = function.is_some_and(|name| self.is_called_on_load(name));
            schema.enforced_by_call = function.map(String::from);
        }
        Some(schema)
    }

    fn read_t3(&self, options: Tokens<'a>) -> Option<Schema> {
        let options = self.module.options(options)?;
        let groups = ["server", "client", "shared"].iter().filter_map(|group| options.get(group));
        let members = groups.filter_map(|group| self.module.members(group));
        let mut fields: Vec<_> = members.flat_map(|group| self.fields(group, zod::field)).collect();
        if let Some(input) = options.get("runtimeEnv").or(options.get("runtimeEnvStrict")) {
            fields = self.fed_by(input, fields, false);
        } else if let Some(input) = options.get("experimental__runtimeEnv") {
            fields = self.fed_by(input, fields, true);
        }
        if matches!(options.get("emptyStringAsUndefined"), Some([Word("true")])) {
            for field in fields.iter_mut().filter(|field| field.presence == Presence::Set) {
                field.presence = Presence::NotEmpty;
            }
        }
        let skip_variables = match options.get("skipValidation") {
            None | Some([Word("false")]) => Some(Vec::new()),
            Some(condition) => skip_variables(condition),
        };
        let is_enforced = skip_variables.is_some()
            && !["createFinalSchema", "onValidationError"]
                .iter()
                .any(|it| options.contains_key(it));
        let skip_variables = skip_variables.unwrap_or_default();
        Some(Schema { skip_variables, ..Schema::new(self.file, fields, is_enforced) })
    }

    /// One field for each name. A later member replaces an earlier member.
    fn fields(&self, members: Vec<Member<'a>>, read: FieldReader<'a>) -> Vec<Field> {
        let mut fields = BTreeMap::new();
        let mut may_be_replaced = false;
        let mut conditional_names = BTreeSet::new();
        for member in members.into_iter().rev() {
            match member {
                Member::Named(name, value) => {
                    fields.entry(name).or_insert_with(|| {
                        let mut field = read(&self.module, value).unwrap_or_default();
                        if may_be_replaced || conditional_names.contains(name) {
                            field.clear_demands();
                        }
                        Field { name: name.into(), line: self.positions.line(name), ..field }
                    });
                }
                // `...(condition ? { A: a } : {})` shows the names that it may replace.
                Member::Unknown(spread @ [Sign('('), .., Sign('}'), Sign(')')]) => {
                    conditional_names.extend(spread.iter().filter_map(|token| match token {
                        Word(name) | Text { text: name, .. } => Some(*name),
                        Sign(_) => None,
                    }));
                }
                Member::Unknown(_) => may_be_replaced = true,
            }
        }
        fields.into_values().collect()
    }

    /// The `fields` to which the object `input` passes the variable of the same name, unchanged.
    /// With `has_environment_below`, so does a field that `input` does not name.
    fn fed_by(
        &self,
        input: Tokens<'a>,
        mut fields: Vec<Field>,
        has_environment_below: bool,
    ) -> Vec<Field> {
        let members = self.module.members(input).unwrap_or(vec![Member::Unknown(input)]);
        let mut named = BTreeMap::new();
        let mut passes_the_rest = has_environment_below;
        for member in members {
            match member {
                Member::Named(name, value) => {
                    named.insert(name, variable_in(value) == Some((name, &[])));
                }
                Member::Unknown(spread) if after_environment(spread) == Some(&[]) => {
                    passes_the_rest = true;
                }
                Member::Unknown(_) => return Vec::new(),
            }
        }
        let is_vite = input.contains(&Word("meta"));
        fields.retain(|Field { name, .. }| {
            named.get(name.as_str()).copied().unwrap_or(passes_the_rest)
                && !(is_vite && VITE_VARIABLES.contains(&name.as_str()))
        });
        fields
    }

    /// Whether the file always calls the function `name`.
    fn is_called_on_load(&self, name: &str) -> bool {
        self.module.statements.iter().any(|statement| {
            let call = statement.windows(2).position(|pair| pair == [Word(name), Sign('(')]);
            call.map(|at| &statement[..at]).is_some_and(|before| {
                !is_in_function(before) && !is_conditional(before) && !before.contains(&Word("try"))
            })
        })
    }
}

/// The name of the function whose definition starts with `definition`.
fn function_name<'a>(definition: Tokens<'a>) -> Option<&'a str> {
    definition.windows(2).find_map(|pair| match pair {
        [Word("function" | "const"), Word(name)] => Some(*name),
        _ => None,
    })
}

/// The chain at the end of `before`, without the dot that follows it.
fn receiver(before: Tokens) -> Option<Tokens> {
    let chain = before.strip_suffix(&[Sign('.')])?;
    let mut rest = chain;
    loop {
        match split_last_brackets(rest).map_or(rest, |(callee, _)| callee) {
            [earlier @ .., Sign('.'), Word(_)] => rest = earlier,
            [earlier @ .., Word(_)] => return Some(&chain[earlier.len()..]),
            _ => return None,
        }
    }
}

/// The tokens after the `process.env`, `import.meta.env` or `Bun.env` that `tokens` starts with.
fn after_environment(tokens: Tokens) -> Option<Tokens> {
    match tokens {
        [Word("process" | "Bun"), Sign('.'), Word("env"), rest @ ..]
        | [Word("import"), Sign('.'), Word("meta"), Sign('.'), Word("env"), rest @ ..] => {
            Some(rest)
        }
        _ => None,
    }
}

/// The name of the variable that `tokens` starts by reading, and the tokens after that read.
fn variable_in<'a>(tokens: Tokens<'a>) -> Option<(&'a str, Tokens<'a>)> {
    match after_environment(tokens)? {
        [Sign('.'), Word(name), rest @ ..]
        | [Sign('['), Text { text: name, .. }, Sign(']'), rest @ ..] => Some((name, rest)),
        _ => None,
    }
}

/// The `skip_variables` that make `condition` true. Returns `None` if it may be true in development
/// without any of them.
fn skip_variables(condition: Tokens) -> Option<Vec<String>> {
    let mut names = Vec::new();
    for term in split(condition, |token| token == Sign('|')) {
        let (name, comparison) = match term {
            [Sign('!'), Sign('!'), read @ ..]
            | [Word("Boolean"), Sign('('), read @ .., Sign(')')]
            | read => variable_in(read)?,
        };
        match (name, comparison) {
            (
                "NODE_ENV" | "npm_lifecycle_event",
                [Sign('='), Sign('='), Sign('='), Text { text, .. }],
            ) if !text.starts_with("dev") => {
                // npm sets its variable only after `git env run` has checked the rules.
                names.extend((name == "NODE_ENV").then(|| format!("{name}={text}")));
            }
            ("NODE_ENV" | "npm_lifecycle_event", _) => return None,
            (_, [] | [Sign('='), Sign('='), Sign('='), Text { .. }]) => names.push(name.into()),
            _ => return None,
        }
    }
    Some(names)
}

/// Whether `rest`, the code after a `safeParse`, first asks only if it failed, and then stops.
fn stops_after_failure(rest: Tokens) -> bool {
    let rest = rest.strip_prefix(&[Sign(';')]).unwrap_or(rest);
    let branch = rest.strip_prefix(&[Word("if")]).and_then(|it| split_first_brackets(it, '('));
    let Some((condition, body)) = branch else { return false };
    let is_failure = matches!(
        condition,
        [Sign('!'), Word("success")]
            | [Sign('!'), Word(_), Sign('.'), Word("success")]
            | [Word(_), Sign('.'), Word("success"), Sign('='), Sign('='), Sign('='), Word("false")]
            | [Word("error")]
            | [Word(_), Sign('.'), Word("error")]
    );
    is_failure && (starts_with_stop(body) || is_block_that_stops(body))
}

/// Whether the first `catch` in `rest` stops the app.
fn stops_in_catch(rest: Tokens) -> bool {
    let start = rest.windows(2).position(|pair| pair == [Sign('}'), Word("catch")]);
    start.map(|at| &rest[at + 2..]).is_some_and(|clause| {
        is_block_that_stops(split_first_brackets(clause, '(').map_or(clause, |(_, block)| block))
    })
}

/// Whether `code` starts with a block that throws or exits, with no branch before that.
fn is_block_that_stops(code: Tokens) -> bool {
    let Some((block, _)) = split_first_brackets(code, '{') else { return false };
    let mut depth = 0;
    for (at, token) in block.iter().enumerate() {
        match token {
            Word("return") => return false,
            Word("if") | Sign('?' | '&' | '|' | '>') if depth == 0 => return false,
            Sign(sign) => depth = depth_after(depth, *sign),
            _ if depth == 0 && starts_with_stop(&block[at..]) => return true,
            _ => {}
        }
    }
    false
}

fn starts_with_stop(code: Tokens) -> bool {
    matches!(code, [Word("throw"), ..] | [Word("process"), Sign('.'), Word("exit"), ..])
}

/// `before` is the part of a statement before a call.
fn is_conditional(before: Tokens) -> bool {
    before.iter().any(|token| matches!(token, Word("if" | "switch") | Sign('?' | '&' | '|')))
}

fn is_in_function(before: Tokens) -> bool {
    before.iter().any(|token| matches!(token, Word("function" | "class" | "return")))
        || before
            .windows(2)
            .any(|pair| matches!(pair, [Sign('='), Sign('>')] | [Sign(')'), Sign('{')]))
}
