//! Finds what an earlier `init` guessed in the settings, and the text to cut to remove it. The
//! comment with a source, which `init` puts beside a rule and above a service, shows who wrote it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use serde::Serialize;
use toml_edit::{Document, InlineTable, Item, Table};

use crate::config::Config;
use crate::detect::DetectedProject;
use crate::format::line_start;
use crate::fs::TreePath;
use crate::project::DirectoryKind;

/// One guess that `init --drop-guesses` removes.
#[derive(Debug, Serialize)]
pub struct Guess {
    pub kind: GuessKind,
    /// The name of the variable or the service.
    pub name: String,
    /// The place that the comment of the earlier `init` names.
    pub source: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GuessKind {
    /// A whole rule, which had nothing useful but its `required`.
    Rule,
    /// The `required` and the `dirs` of a rule whose other fields stay.
    Required,
    /// A container that is declared twice.
    Service,
    /// The names in a `depends_on` that are repeated, or that name a dropped service.
    DependsOn,
}

/// Finds the guesses in the text of one settings file.
pub struct GuessFinder<'a> {
    pub root: &'a Path,
    pub text: &'a str,
    pub config: &'a Config,
    pub detected: &'a DetectedProject,
    /// The variables that the contract requires. `init` would read their rules back from it.
    pub required_by_contract: BTreeSet<String>,
    /// The variables whose value is a secret only because of `secret = true`.
    pub secret_by_rule: BTreeSet<String>,
}

#[derive(Default)]
pub struct Guesses {
    pub list: Vec<Guess>,
    /// Ranges of the text, which do not overlap, and their replacements.
    edits: Vec<(Range<usize>, String)>,
}

impl Guesses {
    /// The `text` in which they were found, without them.
    pub fn remove_from(&self, text: &str) -> String {
        let mut edits: Vec<_> = self.edits.iter().collect();
        edits.sort_by_key(|(range, _)| range.start);
        let (mut result, mut copied) = (String::new(), 0);
        for (range, replacement) in edits {
            result.extend([&text[copied..range.start.max(copied)], replacement]);
            copied = range.end;
        }
        result + &text[copied..]
    }

    fn add(&mut self, kind: GuessKind, name: &str, source: Option<&str>) {
        self.list.push(Guess { kind, name: name.into(), source: source.map(String::from) });
    }

    /// Cuts the `items` of a list that are marked true, each with one comma.
    fn cut_items(&mut self, items: &[(Range<usize>, bool)]) {
        let Some(last_kept) = items.iter().rposition(|(_, is_cut)| !is_cut) else { return };
        for (index, (range, _)) in items.iter().enumerate().filter(|(_, (_, is_cut))| *is_cut) {
            let cut = if index < last_kept {
                range.start..items[index + 1].0.start
            } else {
                items[index - 1].0.end..range.end
            };
            self.edits.push((cut, String::new()));
        }
    }
}

impl GuessFinder<'_> {
    pub fn find(&self) -> Guesses {
        let mut guesses = Guesses::default();
        let Ok(document) = Document::parse(self.text) else { return guesses };
        let variables = self.detected.variables.iter();
        let declared: BTreeSet<_> =
            variables.filter(|it| it.is_required()).map(|it| it.name.as_str()).collect();
        for (name, rule) in document.get("vars").and_then(Item::as_table).into_iter().flatten() {
            if let Some(rule) = rule.as_inline_table().filter(|_| !declared.contains(name)) {
                self.add_rule(name, rule, &mut guesses);
            }
        }
        if let Some(services) = document.get("services").and_then(Item::as_table) {
            self.add_services(services, &mut guesses);
        }
        guesses
    }

    fn add_rule(&self, name: &str, rule: &InlineTable, guesses: &mut Guesses) {
        let required = rule.get("required").filter(|value| value.as_bool() == Some(true));
        let (Some(required), Some(span)) = (required.and_then(|it| it.span()), rule.span()) else {
            return;
        };
        let line = line_start(self.text, span.start)..self.line_end(span.end);
        let source = source_after_rule(self.root, &self.text[span.end..line.end]);
        // The versions that guessed had no `unless`.
        if source.is_none() || rule.contains_key("unless") {
            return;
        }
        let is_useful = |(field, value): (&str, &toml_edit::Value)| match field {
            "required" | "dirs" => false,
            "description" => !value.as_str().is_some_and(|text| {
                self.detected.templates.iter().any(|template| template.has_comment(name, text))
            }),
            "secret" => value.as_bool() != Some(true) || self.secret_by_rule.contains(name),
            _ => true,
        };
        let is_in_contract = self.required_by_contract.contains(name);
        if !is_in_contract && !rule.iter().any(is_useful) {
            guesses.edits.push((line, String::new()));
            guesses.add(GuessKind::Rule, name, source);
            return;
        }
        let fields = rule.iter().map(|(field, value)| {
            let is_cut = field == "dirs" || (field == "required" && !is_in_contract);
            Some((rule.key(field)?.span()?.start..value.span()?.end, is_cut))
        });
        let Some(fields) = fields.collect::<Option<Vec<_>>>() else { return };
        guesses.cut_items(&fields);
        if is_in_contract {
            guesses.edits.push((required, "false".into()));
        }
        guesses.add(GuessKind::Required, name, source);
    }

    fn add_services(&self, services: &Table, guesses: &mut Guesses) {
        let tables = || services.iter().filter_map(|(name, it)| Some((name, it.as_table()?)));
        let mut originals = BTreeMap::new();
        for (name, table) in tables() {
            if let Some(original) = self.original_of(name, table, services)
                && let Some((source, range)) = self.written_by_init(table)
                && !self.has_own_comment(&range)
            {
                originals.insert(name, original);
                guesses.edits.push((range, String::new()));
                guesses.add(GuessKind::Service, name, Some(source));
            }
        }
        for (name, service) in services.iter().filter(|(name, _)| !originals.contains_key(name)) {
            let Some(list) = service.get("depends_on").and_then(Item::as_array) else { continue };
            let source = service.as_table().and_then(|it| self.written_by_init(it)).map(|it| it.0);
            let names = || list.iter().filter_map(|item| Some((item.as_str()?, item.span()?)));
            if source.is_none() && !names().any(|(name, _)| originals.contains_key(name)) {
                continue;
            }
            let edit_count = guesses.edits.len();
            let (mut seen, mut items) = (BTreeSet::new(), Vec::new());
            for (dependency, span) in names() {
                let original = originals.get(dependency).copied();
                let is_repeated = !seen.insert(original.unwrap_or(dependency));
                if let Some(original) = original.filter(|_| !is_repeated) {
                    guesses.edits.push((span.clone(), format!("\"{original}\"")));
                }
                items.push((span, is_repeated));
            }
            guesses.cut_items(&items);
            if guesses.edits.len() > edit_count {
                guesses.add(GuessKind::DependsOn, name, source);
            }
        }
    }

    /// Whether a person wrote a comment in the `lines` of a service, or directly beside them.
    fn has_own_comment(&self, lines: &Range<usize>) -> bool {
        let own = &self.text[lines.clone()];
        let above = self.text[..lines.start].lines().next_back().filter(|_| own.starts_with('#'));
        let below = self.text[lines.end..].lines().next();
        own.matches('#').count() > 1
            || above.into_iter().chain(below).any(|line| line.trim_start().starts_with('#'))
    }

    /// The container `db` if `name` is `db-2`, and has only settings that `db` has too. The `dir`
    /// may differ if it is for tests, examples or deployment. Two equal commands that are not
    /// for Compose start two processes, so they are no duplicates.
    fn original_of<'n>(&self, name: &'n str, copy: &Table, services: &Table) -> Option<&'n str> {
        let (original_name, number) = name.rsplit_once('-')?;
        number.parse::<u32>().ok()?;
        let original = services.get(original_name)?.as_table()?;
        let service = self.config.services.get(name)?;
        if service.external.is_none() || !service.command.starts_with("docker compose ") {
            return None;
        }
        let containers = &self.detected.containers;
        let is_unused_container =
            service.dir.ancestors().iter().any(|dir| DirectoryKind::of(dir).is_some())
                && !containers.iter().any(|it| it.role.is_service() && it.is_run_by(service));
        let text_of = |table: &Table, key| table.get(key)?.span().map(|span| &self.text[span]);
        let mut keys = copy.iter().map(|(key, _)| key).chain(["dir"]);
        let is_copy = keys.all(|key| {
            (key == "dir" && is_unused_container) || text_of(copy, key) == text_of(original, key)
        });
        let has_subtable = copy.iter().any(|(_, item)| !item.is_value());
        (is_copy && !has_subtable).then_some(original_name)
    }

    /// The source in the comment above a service's table, and the lines of both. They include the
    /// blank line before the comment.
    fn written_by_init(&self, table: &Table) -> Option<(&str, Range<usize>)> {
        let line_before = |start: usize| {
            let before = self.text[..start].strip_suffix('\n')?;
            Some(before.rfind('\n').map_or(0, |at| at + 1)..start)
        };
        let comment = line_before(line_start(self.text, table.span()?.start))?;
        let source = self.text[comment.clone()].strip_prefix("# From ")?.trim_end();
        let blank = line_before(comment.start).filter(|it| self.text[it.clone()].trim().is_empty());
        let end = table.iter().filter_map(|(_, item)| item.span()).map(|span| span.end).max()?;
        Some((source, blank.unwrap_or(comment).start..self.line_end(end)))
            .filter(|_| is_file(self.root, source.rsplit_once(':').map_or(source, |it| it.0)))
    }

    /// The position after the line ending that follows `position`.
    fn line_end(&self, position: usize) -> usize {
        self.text[position..].find('\n').map_or(self.text.len(), |at| position + at + 1)
    }
}

/// The source in `rest`, the end of a rule's line, if it has the form `  # path:line`. The path must
/// be a file, because a person's `# localhost:5432` has that form too.
pub fn source_after_rule<'a>(root: &Path, rest: &'a str) -> Option<&'a str> {
    let source = rest.trim().strip_prefix("# ")?;
    let (path, line) = source.rsplit_once(':')?;
    (line.parse::<usize>().is_ok() && is_file(root, path)).then_some(source)
}

fn is_file(root: &Path, path: &str) -> bool {
    TreePath::new(path).is_some_and(|path| path.to_path(root).is_file())
}
