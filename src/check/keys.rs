//! Warnings about which keys there are: against the templates, each other, and the code.

use std::collections::BTreeSet;

use super::{Problem, Vantage};
use crate::detect::{self, EnvTemplate, Tree};
use crate::error::Result;
use crate::fs::TreePath;
use crate::layers::{Definition, Resolved, is_template};
use crate::secret::{Redactor, find_tokens, words};
use crate::store::State;
use crate::value::Value;
use crate::workspace::Workspace;

/// A bundler writes these into the page.
const BROWSER_PREFIXES: [&str; 8] = [
    "NEXT_PUBLIC_",
    "VITE_",
    "REACT_APP_",
    "EXPO_PUBLIC_",
    "NUXT_PUBLIC_",
    "GATSBY_",
    "VUE_APP_",
    "PUBLIC_",
];

/// Whether `typed` is more likely a slip for `meant` than a name of its own, as `DB_2` is beside `DB_1`.
pub fn is_slip(typed: &str, meant: &str) -> bool {
    let [typed_letters, meant_letters] =
        [typed, meant].map(|name| name.to_uppercase().replace(|c: char| c.is_ascii_digit(), ""));
    let is_near = || {
        (1..=1 + usize::from(meant.len() >= 12))
            .contains(&strsim::osa_distance(&typed_letters, &meant_letters))
    };
    typed != meant
        && (typed.eq_ignore_ascii_case(meant)
            || meant.len() > 3 && typed.len().abs_diff(meant.len()) <= 2 && is_near())
}

/// Undefined references, and secrets that would reach a browser.
pub fn values(
    workspace: &Workspace,
    state: &State,
    resolved: &Resolved,
    redactor: &Redactor,
) -> Vec<Problem> {
    let mut problems = Vec::new();
    for definition in resolved.winners() {
        let key = &definition.name;
        let spelled = || state.document(definition.source.file()?).ok()?.spelling(key);
        for name in definition.undefined.iter().filter(|_| definition.fault.is_none()) {
            // Without braces, or in a secret, what looks like a name may be the rest of a password.
            let is_braced =
                spelled().is_some_and(|text| text.expose().contains(&format!("${{{name}")));
            let is_usual =
                !name.contains(char::is_lowercase) || !workspace.classifier.is_secret_name(key);
            let other = if is_braced && is_usual {
                redactor.name(&Value::new(name)).to_string()
            } else {
                "a variable".into()
            };
            let why = if name != key && resolved.get(name).is_some() {
                "is defined only after it"
            } else {
                "is not defined"
            };
            problems.push(
                Problem::warning("undefined", format!("{key} refers to {other}, which {why}"))
                    .of(definition),
            );
        }
        if let Some(prefix) = BROWSER_PREFIXES
            .iter()
            .find(|prefix| key.starts_with(*prefix))
            .filter(|prefix| is_private(workspace, definition, prefix, redactor))
        {
            let problem = Problem::warning(
                "public_secret",
                format!("{key} is a secret, and {prefix} sends it to every browser"),
            );
            problems.push(problem.of(definition).hint("take off the prefix; or if it is meant to be public, say `secret = false` in [vars]"));
        }
    }
    problems
}

/// Many keys are made to be published, and say so in their names.
fn is_private(
    workspace: &Workspace,
    definition: &Definition,
    prefix: &str,
    redactor: &Redactor,
) -> bool {
    let (key, value) = (&definition.name, definition.value.clone().unwrap_or_default());
    let own = &key[prefix.len()..];
    let has = |any: &[&str]| words(own).iter().any(|word| any.contains(&word.as_str()));
    let is_published = has(&["anon", "publishable", "public", "site", "sentry"])
        && !has(&["secret", "password", "private", "auth"]);
    let is_masked =
        definition.is_secret(redactor) || !workspace.classifier.secrets_in(own, &value).is_empty();
    let is_harmless = is_published
        || workspace.classifier.is_identifier(own, &value)
            && find_tokens(value.expose().as_bytes()).is_empty();
    workspace.classifier.declaration(key).unwrap_or(is_masked && !is_harmless)
        && !value.expose().is_empty()
}

pub struct Keys<'a> {
    pub workspace: &'a Workspace,
    pub state: &'a State,
    pub vantages: &'a [Vantage],
    /// The names that have been reported as missing, or as a slip.
    pub reported: BTreeSet<String>,
}

impl<'a> Keys<'a> {
    /// The nearest at or above `folder`, or for a folder above them all, the current one's.
    fn vantage(&self, folder: &TreePath) -> Option<&'a Vantage> {
        let above = self.vantages.iter().rfind(|vantage| vantage.scope.folder.holds(folder));
        above.or(self.vantages.first().filter(|vantage| folder.holds(&vantage.scope.folder)))
    }

    pub fn against_templates(&mut self, templates: &[EnvTemplate]) -> Vec<Problem> {
        let (mut problems, config) = (Vec::new(), &self.workspace.config);
        let mut lacking = Vec::new();
        for template in templates {
            let vantage = self
                .vantage(&template.target.folder())
                .filter(|vantage| vantage.scope.files(config).contains(&template.target));
            let absent = template.entries().into_iter().filter(|entry| {
                vantage.is_some_and(|vantage| vantage.resolved.get(&entry.key).is_none())
            });
            lacking.extend(
                absent
                    .filter(|entry| !self.workspace.inherited.contains_key(&entry.key))
                    .map(|entry| (template.path(), entry)),
            );
        }
        let known: Vec<_> =
            templates.iter().map(|template| (template, template.known_keys())).collect();
        for Vantage { resolved, .. } in self.vantages {
            let unset = config.rules.keys().filter(|name| resolved.get(name).is_none());
            let wanted: Vec<_> =
                lacking.iter().map(|(_, entry)| &entry.key).chain(unset).take(1000).collect();
            for definition in resolved.winners() {
                let (Some(file), key) = (definition.source.file(), &definition.name) else {
                    continue;
                };
                let is_unfilled = |value: &Value| {
                    detect::is_placeholder(value)
                        && templates.iter().any(|template| {
                            template
                                .document
                                .get(key)
                                .is_some_and(|entry| entry.template.as_literal() == Some(value))
                        })
                };
                if config.rules.get(key).is_some_and(|rule| rule.required)
                    && definition.value.as_ref().is_some_and(is_unfilled)
                {
                    problems.push(
                        Problem::warning(
                            "placeholder",
                            format!("{key} still has the template's placeholder"),
                        )
                        .of(definition),
                    );
                }
                if known.iter().any(|(template, keys)| {
                    template.target.folder().holds(&file.folder()) && keys.contains(&**key)
                }) {
                    continue;
                }
                let beside =
                    templates.iter().find(|template| template.target.folder() == file.folder());
                if let Some(meant) = wanted
                    .iter()
                    .find(|meant| !config.rules.contains_key(key) && is_slip(key, meant))
                {
                    problems.push(
                        Problem::warning(
                            "typo",
                            format!("{key} may be a typo for {meant}, which is not set"),
                        )
                        .of(definition),
                    );
                    self.reported.extend([key.clone(), (*meant).clone()]);
                } else if let Some(template) = beside {
                    let problem = Problem::warning(
                        "not_in_template",
                        format!("{key} is not in {}", template.path()),
                    );
                    problems.push(
                        problem
                            .of(definition)
                            .hint("`git env template update` adds such keys, without their values"),
                    );
                }
            }
        }
        for (file, entry) in
            lacking.into_iter().filter(|(_, entry)| self.reported.insert(entry.key.clone()))
        {
            let problem = Problem::warning(
                "not_set",
                format!("{} is in the template, and is not set", entry.key),
            );
            problems.push(
                problem
                    .at(file, entry.line, &entry.key)
                    .hint("`git env template fill` adds such keys"),
            );
        }
        problems
    }

    pub fn against_code(&mut self) -> Result<Vec<Problem>> {
        let (workspace, tree) = (self.workspace, Tree::list(self.workspace)?);
        let (reads, mut problems) = (detect::reads(&tree), Vec::new());
        let optional: BTreeSet<_> =
            reads.iter().filter(|read| read.has_fallback()).map(|read| &read.name).collect();
        let in_profiles: BTreeSet<_> =
            workspace.config.overrides.values().flatten().map(|line| &line.name).collect();
        for read in reads.iter().filter(|read| {
            workspace.folder.holds(&read.file) && read.expects_it(optional.contains(&read.name))
        }) {
            let name = &read.name;
            let is_unset = self
                .vantage(&read.file.folder())
                .is_some_and(|vantage| vantage.resolved.get(name).is_none());
            let is_given = workspace.inherited.contains_key(name) || in_profiles.contains(name);
            if is_unset
                && !is_given
                && workspace.classifier.is_plain_name(name)
                && self.reported.insert(name.clone())
            {
                problems.push(
                    Problem::warning(
                        "used_but_unset",
                        format!("{name} is used here without a default, and is not set"),
                    )
                    .at(&read.file, read.line, name),
                );
            }
        }
        let winners = || self.vantages.iter().flat_map(|vantage| vantage.resolved.winners());
        let used: BTreeSet<_> = reads
            .iter()
            .map(|read| &read.name)
            .chain(winners().flat_map(|winner| &winner.references))
            .collect();
        let idle: Vec<_> = winners()
            .filter(|winner| {
                winner.source.file().is_some()
                    && !used.contains(&winner.name)
                    && !self.reported.contains(&winner.name)
            })
            .collect();
        let mentioned =
            self.mentions(&tree, &idle.iter().map(|winner| winner.name.as_str()).collect());
        let unused = idle.into_iter().filter(|winner| !mentioned.contains(&winner.name));
        problems.extend(unused.map(|winner| {
            Problem::warning(
                "unused",
                format!("{} is set, and nothing in the project uses it", winner.name),
            )
            .of(winner)
        }));
        Ok(problems)
    }

    /// Those of `names` that stand as a word in any code or script, since a wrapper, a schema or a
    /// tool may read one in a way that no pattern knows.
    fn mentions(&self, tree: &Tree, names: &BTreeSet<&str>) -> BTreeSet<String> {
        let is_prose = |file: &TreePath| {
            [".md", ".txt", ".rst", ".lock"].iter().any(|ending| file.name().ends_with(ending))
        };
        let is_listing = |file: &TreePath| {
            is_template(file)
                || self.state.files.contains_key(file) && crate::format::is_dotenv(file)
                || file.name() == crate::config::FILE
                || file.name() == "environment.json"
        };
        let search = |found: &mut BTreeSet<String>, _: &TreePath, text: &str| {
            let code = text.lines().filter(|line| {
                !["#", "//", "* "].iter().any(|mark| line.trim_start().starts_with(mark))
            });
            let words =
                code.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
            found.extend(
                words.filter(|word| word.len() > 1 && names.contains(word)).map(Into::into),
            );
        };
        let mut found: BTreeSet<_> = tree
            .read_each(
                |file| !names.is_empty() && !is_prose(file) && !is_listing(file),
                &mut |_, _| {},
                search,
            )
            .into_iter()
            .flatten()
            .collect();
        for service in self.workspace.config.services.values() {
            search(&mut found, &service.dir, &serde_json::json!(service).to_string());
        }
        found
    }
}
