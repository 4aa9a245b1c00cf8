//! Converts the allow lists and the custom rules of `.gitleaks.toml`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::conversion::{Conversion, NewRule, UNSUPPORTED_PATTERN};
use super::gitleaks_kinds::{imported_id, scope_of};
use super::pattern::translate;
use crate::config::{AllowList, compile_allow_pattern};
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::format::line_number;

/// Every command compiles the custom rules. A file with more is nearly always a copy of the rules
/// that gitleaks comes with.
const MAX_RULES: usize = 50;

const MAIN_KEYS: [&str; 4] = ["rules", "allowlist", "allowlists", "extend"];

type OtherKeys = BTreeMap<String, IgnoredAny>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    extend: Extend,
    rules: Vec<Rule>,
    allowlist: Option<List>,
    allowlists: Vec<List>,
    #[serde(flatten)]
    other: OtherKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Extend {
    path: String,
    url: String,
    disabledrules: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rule {
    id: String,
    description: String,
    regex: String,
    path: String,
    secretgroup: usize,
    entropy: f64,
    keywords: Vec<String>,
    skipreport: bool,
    required: Vec<IgnoredAny>,
    allowlist: Option<List>,
    allowlists: Vec<List>,
    #[serde(flatten)]
    other: OtherKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct List {
    condition: String,
    commits: Vec<String>,
    paths: Vec<String>,
    regextarget: String,
    regexes: Vec<String>,
    stopwords: Vec<String>,
    targetrules: Vec<String>,
    #[serde(flatten)]
    other: OtherKeys,
}

impl File {
    /// The texts that describe what to find or allow, and so may spell out an example.
    fn patterns(&self) -> Vec<String> {
        let of_rules =
            self.rules.iter().flat_map(|rule| rule.allowlist.iter().chain(&rule.allowlists));
        let lists = self.allowlist.iter().chain(&self.allowlists).chain(of_rules);
        let in_lists =
            lists.flat_map(|list| [&list.commits, &list.paths, &list.regexes, &list.stopwords]);
        let in_rules = self
            .rules
            .iter()
            .flat_map(|rule| rule.keywords.iter().chain([&rule.regex, &rule.path]));
        in_lists.flatten().chain(in_rules).cloned().collect()
    }
}

/// The field of one of our lists that a condition goes into.
type Field = fn(&mut AllowList) -> &mut Vec<String>;

pub fn convert(name: &str, text: &str) -> Result<Conversion> {
    // The parser's own messages would quote the file.
    let table: toml::Table = text.parse().map_err(|cause: toml::de::Error| {
        let line = line_number(text, cause.span().map_or(0, |span| span.start));
        Error::at(Kind::Syntax, name, line, "this is not valid TOML")
    })?;
    let is_gitleaks_key = |key: &String| MAIN_KEYS.contains(&key.to_lowercase().as_str());
    if !table.is_empty() && !table.keys().any(is_gitleaks_key) {
        let keys = comma_list(MAIN_KEYS);
        let message =
            format!("{name} is not a gitleaks config, because it has none of the keys {keys}");
        return Err(Error::new(Kind::Usage, message));
    }
    let file: File = normalize("", table.into()).try_into().map_err(|_| {
        Error::new(
            Kind::Syntax,
            format!("{name} has a value of a type that gitleaks does not take"),
        )
    })?;
    let mut out = Conversion { harmless_texts: file.patterns(), ..Conversion::default() };
    leave_out_unknown(&mut out, "the top level", &file.other);
    if !file.extend.path.is_empty() || !file.extend.url.is_empty() {
        out.leave_out("[extend]", "it names another file, which you can import too");
    }
    for id in &file.extend.disabledrules {
        out.leave_out(format!("disabled rule {id}"), "git env's own rules cannot be turned off");
    }

    // A rule with a pattern replaces the built-in rule of that id, and one without adds to it.
    let mut custom_scopes = BTreeMap::new();
    let is_custom = |rule: &&Rule| !rule.regex.is_empty() || !rule.path.is_empty();
    let is_too_many = file.rules.iter().filter(is_custom).count() > MAX_RULES;
    for (index, rule) in file.rules.iter().enumerate() {
        let label = if rule.id.is_empty() { (index + 1).to_string() } else { rule.id.clone() };
        let item = format!("rule {label}");
        leave_out_unknown(&mut out, &item, &rule.other);
        if !is_custom(&rule) {
            if rule.entropy != 0.0 || rule.secretgroup != 0 || !rule.keywords.is_empty() {
                out.leave_out(item, "it tunes a built-in rule of gitleaks");
            }
        } else if is_too_many {
            let reason = format!(
                "more than {MAX_RULES} rules would slow down every command; import a file with only your own"
            );
            out.leave_out(item, reason);
        } else {
            match convert_rule(rule, &out.rules) {
                Ok(new) => {
                    custom_scopes.insert(rule.id.as_str(), vec![new.id.clone()]);
                    out.rules.push(new);
                }
                Err(reason) => out.leave_out(item, reason),
            }
        }
    }
    // Our built-in rule of the same kind may be the one that reports a match of a custom rule.
    let scopes_of = |id: &str| {
        let custom = custom_scopes.get(id).cloned();
        let custom = custom.map(|rules| AllowList { rules, ..AllowList::default() });
        Vec::from_iter(custom.into_iter().chain(scope_of(id)))
    };
    let convert_for_rule = |out: &mut Conversion, item: String, list: &List, id: &str| {
        let scopes = scopes_of(id);
        if scopes.is_empty() {
            out.leave_out(item, "git env has no rule that finds just the same secrets");
        } else {
            convert_list(out, &item, list, &scopes);
        }
    };
    for rule in &file.rules {
        for (index, list) in rule.allowlist.iter().chain(&rule.allowlists).enumerate() {
            let item = format!("allow list {} of rule {}", index + 1, rule.id);
            convert_for_rule(&mut out, item, list, &rule.id);
        }
    }
    for (index, list) in file.allowlist.iter().chain(&file.allowlists).enumerate() {
        let item = format!("allow list {}", index + 1);
        if list.targetrules.is_empty() {
            convert_list(&mut out, &item, list, &[AllowList::default()]);
        }
        for id in &list.targetrules {
            convert_for_rule(&mut out, format!("{item} for rule {id}"), list, id);
        }
    }
    Ok(out)
}

/// gitleaks reads keys in any case, and takes a single item in place of a list.
fn normalize(key: &str, value: toml::Value) -> toml::Value {
    const LISTS: [&str; 9] = [
        "allowlists",
        "commits",
        "disabledrules",
        "keywords",
        "paths",
        "regexes",
        "rules",
        "stopwords",
        "targetrules",
    ];
    match value {
        toml::Value::Array(items) => {
            toml::Value::Array(items.into_iter().map(|item| normalize("", item)).collect())
        }
        single if LISTS.contains(&key) => toml::Value::Array(vec![normalize("", single)]),
        toml::Value::Table(table) => {
            let entry = |(key, value): (String, _)| {
                let key = key.to_lowercase();
                let value = normalize(&key, value);
                (key, value)
            };
            toml::Value::Table(table.into_iter().map(entry).collect())
        }
        other => other,
    }
}

fn leave_out_unknown(out: &mut Conversion, item: &str, keys: &OtherKeys) {
    const LABELS: [&str; 5] = ["description", "id", "minversion", "tags", "title"];
    for key in keys.keys().filter(|key| !LABELS.contains(&key.as_str())) {
        out.leave_out(format!("`{key}` in {item}"), "gitleaks 8 has no such setting");
    }
}

fn convert_rule(rule: &Rule, earlier: &[NewRule]) -> Result<NewRule, &'static str> {
    let id = imported_id(&rule.id);
    if rule.id.is_empty() || earlier.iter().any(|other| other.id == id) {
        return Err("it has no id of its own");
    }
    if !rule.path.is_empty() {
        return Err("it depends on the file's path, and a rule of git env cannot");
    }
    if rule.skipreport || !rule.required.is_empty() {
        return Err("it works only together with another rule");
    }
    let group = Some(rule.secretgroup).filter(|group| *group > 0);
    let pattern = translate(&rule.regex, group);
    let compiled = compile_allow_pattern(&pattern).map_err(|_| UNSUPPORTED_PATTERN)?;
    if compiled.is_match(b"") {
        return Err("its pattern matches empty text");
    }
    if group.is_some() && compiled.captures_len() < 2 {
        return Err("its pattern has no group with the number in `secretGroup`");
    }
    let description = rule.description.lines().map(str::trim).find(|line| !line.is_empty());
    Ok(NewRule {
        id,
        description: description.unwrap_or(&rule.id).to_owned(),
        pattern,
        keywords: rule.keywords.clone(),
        entropy: Some(rule.entropy).filter(|entropy| entropy.is_normal()),
    })
}

/// Adds `list` once for each of `scopes`, which say to which findings it applies.
fn convert_list(out: &mut Conversion, item: &str, list: &List, scopes: &[AllowList]) {
    leave_out_unknown(out, item, &list.other);
    let needs_all = match list.condition.to_uppercase().as_str() {
        "AND" | "&&" => true,
        "" | "OR" | "||" => false,
        _ => return out.leave_out(item, "its `condition` is neither AND nor OR"),
    };
    let regex_field: Field = match list.regextarget.as_str() {
        "" | "secret" => |new| &mut new.values,
        "match" => |new| &mut new.assignments,
        "line" => |new| &mut new.lines,
        _ => return out.leave_out(item, "its `regexTarget` is not secret, match or line"),
    };
    let given = [&list.commits, &list.paths, &list.regexes, &list.stopwords];
    let conditions = given.iter().filter(|items| !items.is_empty()).count();
    let is_limited = scopes != [AllowList::default()] || needs_all && conditions > 1;
    let commits = full_commit_ids(out, item, &list.commits);
    let paths = out.patterns(&format!("{item}, paths"), &list.paths, is_limited);
    let regexes = out.patterns(&format!("{item}, regexes"), &list.regexes, is_limited);
    let in_any_case = |word: &String| format!("(?i){}", regex::escape(word));
    let stopwords: Vec<_> = list.stopwords.iter().map(in_any_case).collect();
    let stopwords = out.patterns(&format!("{item}, stopwords"), &stopwords, false);

    let converted: [(Field, _); 4] = [
        (|new| &mut new.commits, commits),
        (|new| &mut new.paths, paths),
        (regex_field, regexes),
        (|new| &mut new.values, stopwords),
    ];
    let used: Vec<_> = converted.iter().filter(|(_, items)| !items.is_empty()).collect();
    if needs_all && used.len() < conditions {
        return out.leave_out(item, "without one of its conditions it would allow more");
    }
    let on_secret = ["", "secret"].contains(&list.regextarget.as_str());
    if needs_all && on_secret && !list.regexes.is_empty() && !list.stopwords.is_empty() {
        return out.leave_out(item, "it needs both a pattern and a stop word in the secret");
    }
    for scope in scopes {
        // All conditions of one of our lists must hold, so OR becomes a list for each condition.
        for together in used.chunks(if needs_all { converted.len() } else { 1 }) {
            let mut new = scope.clone();
            together.iter().for_each(|(field, items)| field(&mut new).clone_from(items));
            out.lists.push((item.to_owned(), new));
        }
    }
}

fn full_commit_ids(out: &mut Conversion, item: &str, commits: &[String]) -> Vec<String> {
    let mut ids = Vec::new();
    for (index, id) in commits.iter().map(|id| id.trim()).enumerate() {
        if [40, 64].contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            ids.push(id.to_ascii_lowercase());
        } else {
            let reason = "it is not the full id of a commit, so gitleaks ignores it too";
            out.leave_out(format!("{item}, commits, item {}", index + 1), reason);
        }
    }
    ids
}
