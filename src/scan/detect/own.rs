//! The project's own secrets, current and past. The scan finds these values in any file, whatever
//! they look like. Defaults and placeholders are excluded.

use std::collections::BTreeSet;

use super::file_kind::FileKind;
use super::framework_settings::FrameworkSettings;
use super::harmless::is_placeholder;
use super::own_settings::is_setting;
use super::related_files::related_files;
use super::short_passwords::{PublicNames, is_chosen_password, is_whole_value};
use crate::diagnostic::ScanNote;
use crate::error::Result;
use crate::format::{Document, FileFormat, has_local_name, is_only_secret_reference};
use crate::fs::TreePath;
use crate::git::{EnvFileSearch, ObjectReader};
use crate::project::{Project, Selection};
use crate::resolve::is_template;
use crate::secret::{
    Classifier, Finder, Match, Normalized, PastSecrets, Prefilter, Secret, Secrets,
    count_random_chars, find_tokens,
};
use crate::store::State;
use crate::value::{Content, Value};

/// The secrets from the project's config files, prepared for a scan.
pub struct OwnSecrets {
    /// All secrets that are in the config files, including those that are too weak to report.
    pub current: Secrets,
    /// Searches text for the current and past secrets that are strong enough to report.
    pub prefilter: Prefilter,
    /// The config files that the secrets are from.
    files: Vec<TreePath>,
    /// The `files` that were only found by their names.
    undeclared: BTreeSet<TreePath>,
    /// Normalized values that are never reported: placeholders, and defaults that every clone has.
    never_reported: BTreeSet<Content>,
    /// Normalized values that a committed template has under any name.
    published: BTreeSet<Content>,
    public_names: PublicNames,
    framework_settings: FrameworkSettings,
}

impl OwnSecrets {
    /// No secrets, for a scan outside a repository.
    pub fn none() -> Self {
        Self {
            current: Secrets::default(),
            prefilter: Prefilter::new(Finder::new(&PastSecrets::default(), &Secrets::default())),
            files: Vec::new(),
            undeclared: BTreeSet::new(),
            never_reported: BTreeSet::new(),
            published: BTreeSet::new(),
            public_names: PublicNames::default(),
            framework_settings: FrameworkSettings::default(),
        }
    }

    /// Loads the secrets of the `found` files and of the files that the settings list. Past and encrypted
    /// secrets come from the index of keyed hashes.
    pub fn load(
        project: &Project,
        selection: &Selection,
        found: &EnvFileSearch,
        objects: &mut ObjectReader,
    ) -> Result<Self> {
        let mut own = Self::load_without_exemptions(project, selection, found)?;
        own.load_exemptions(project, found, objects)?;
        Ok(own)
    }

    /// The first half of `load`, which needs no git process. The result reports defaults and
    /// examples too, so it can only show that a text has none of the secrets.
    pub fn load_without_exemptions(
        project: &Project,
        selection: &Selection,
        found: &EnvFileSearch,
    ) -> Result<Self> {
        let mut state = State::default();
        let env_files = EnvFileSearch { files: found.files.clone(), ..EnvFileSearch::default() };
        project.load_found_files(selection, &mut state, &env_files)?;
        project.load_found_config(&mut state, &found.config)?;
        project.record_pulled_secrets(&state);
        for error in state.file_errors() {
            project.notes.note(ScanNote::ConfigFileUnreadable { cause: error.to_string() });
        }
        let current = project.secrets(selection, &[&state]);
        let reportable = current.filtered(Secret::is_reportable).with_encodings();
        let finder = Finder::new(&project.store.past_secrets()?.reportable(), &reportable);
        let prefilter = Prefilter::new(finder).knowing(&reportable);
        let files = state.files.keys().cloned().collect();
        let public_names = PublicNames::new(project.repo(), &state);
        Ok(Self {
            framework_settings: FrameworkSettings::new(project, selection, &state, &current),
            current,
            prefilter,
            files,
            undeclared: state.undeclared,
            never_reported: BTreeSet::new(),
            published: BTreeSet::new(),
            public_names,
        })
    }

    /// The second half of `load`: finds the values that are never reported.
    pub fn load_exemptions(
        &mut self,
        project: &Project,
        found: &EnvFileSearch,
        objects: &mut ObjectReader,
    ) -> Result<()> {
        let current = &self.current;
        let mut templates = State::default();
        let related = related_files(&project.repo().root, &self.undeclared);
        let beside_config = found.files.iter().chain(&related);
        project.load_files(&mut templates, beside_config.filter(|path| is_template(path)));
        let examples = example_values(project, &templates);
        let paths = self.files.iter().chain(templates.files.keys()).chain(&related);
        let mut never_reported = committed_defaults(project, paths, &self.undeclared, objects)?;
        // A real key that was pasted into a template is the most common leak, so an example value
        // is exempt only if it looks made up.
        never_reported.add(&examples.filtered(looks_made_up));
        never_reported
            .add(&current.filtered(|secret| secret.as_text().is_some_and(is_clear_placeholder)));
        never_reported.add(&current.filtered(|secret| {
            secret.as_text().is_some_and(|value| self.is_only_a_setting(&secret.name, value))
        }));
        let never_reported = never_reported.with_encodings();
        self.never_reported =
            never_reported.iter().map(|secret| normalized(secret.text.expose())).collect();

        let known = project.known_config_paths(&Selection::root())?;
        let directories = found.files.iter().chain(&known).map(TreePath::parent);
        let mut published = Secrets::default();
        for value in project.published_values(directories, objects)? {
            published.insert("", &value);
        }
        self.published = published.iter().map(|secret| normalized(secret.text.expose())).collect();
        Ok(())
    }

    /// Whether this match in `text` should be reported.
    pub fn should_report(
        &self,
        found: &Match,
        text: &[u8],
        kind: FileKind,
        classifier: &Classifier,
    ) -> bool {
        // A short password is also an ordinary word, so its place must show that it is a value.
        if !found.is_distinct && !is_whole_value(text, &found.range, kind.allows_unquoted_values) {
            return false;
        }
        let text = &text[found.range.clone()];
        let name = found.name;
        let value = Value::new(String::from_utf8_lossy(text));
        // Such a value is among the secrets only because its file is encrypted.
        if self.published.contains(&normalized(text))
            && classifier.secrets_in(name, &value).is_empty()
        {
            return false;
        }
        (found.is_distinct || is_chosen_password(name, value.expose()))
            && !self.never_reported.contains(&normalized(text))
            && !is_clear_placeholder(value.expose())
            && !self.is_only_a_setting(name, value.expose())
            && !is_safe_to_commit(value.expose())
            && !classifier.is_declared_non_secret(name)
            && !classifier.is_identifier(name, &value)
            && !is_text_under_secret_key(name, &value, classifier)
            && !self.public_names.contains(value.expose())
    }

    /// Whether `value` is a setting under `name`, and no other variable has it as a real secret.
    fn is_only_a_setting(&self, name: &str, value: &str) -> bool {
        let is_setting =
            |name: &str| is_setting(name, value) || self.framework_settings.contains(name, value);
        let mut same = self.current.iter().filter(|secret| secret.as_text() == Some(value));
        is_setting(name) && same.all(|secret| is_setting(&secret.name))
    }
}

/// The values of secret variables in the `templates`, and the `test_value`s in the settings.
fn example_values(project: &Project, templates: &State) -> Secrets {
    let mut examples = Secrets::default();
    for template in templates.documents() {
        examples.collect_from_document(&project.classifier, &template);
    }
    for (name, rule) in &project.config.rules {
        if let Some(value) = &rule.test_value {
            examples.insert(name, &Value::new(value));
        }
    }
    examples
}

/// The secrets that the files at `paths` have in HEAD, which every clone therefore has.
fn committed_defaults<'a>(
    project: &Project,
    paths: impl Iterator<Item = &'a TreePath>,
    undeclared: &BTreeSet<TreePath>,
    objects: &mut ObjectReader,
) -> Result<Secrets> {
    let mut defaults = Secrets::default();
    for path in paths.filter(|path| FileFormat::of(path).is_supported()) {
        let Some(blob) = objects.read(&format!("HEAD:{path}"))? else { continue };
        let Ok(document) = Document::parse(path, &Content::new(blob.bytes)) else { continue };
        let mut secrets = Secrets::default();
        secrets.collect_from_document(&project.classifier, &document);
        // An ignored file that was committed with `git add -f` is a leak, not a set of defaults.
        // But a rule such as `*.json` also matches shared files, which were never this user's own.
        let is_shared = undeclared.contains(path)
            && !has_local_name(path)
            && !project.was_found_as_config(path)?;
        if secrets.iter().any(Secret::is_reportable)
            && (is_template(path) || is_shared || !project.repo().would_ignore(path)?)
        {
            defaults.add(&secrets);
        }
    }
    Ok(defaults)
}

/// Whether `secret` is short or mostly words, and contains no known token.
fn looks_made_up(secret: &Secret) -> bool {
    let text = secret.text.expose();
    (text.len() < 16 || count_random_chars(text) * 2 < text.len()) && find_tokens(text).is_empty()
}

fn normalized(text: &[u8]) -> Content {
    Content::new(Normalized::new(text).bytes)
}

/// Whether `value` is ordinary text that is masked only because of a parent key, as in
/// `auth.label: Company login`. Such a value does not block a commit.
fn is_text_under_secret_key(key: &str, value: &Value, classifier: &Classifier) -> bool {
    let is_words = !value.expose().contains(|c: char| c.is_ascii_digit())
        && count_random_chars(value.expose().as_bytes()) < 8;
    key.rsplit_once('.').is_some_and(|(_, last)| {
        is_words && last != "value" && classifier.secrets_in(last, value).is_empty()
    })
}

/// A stricter form of `is_placeholder`, for values that the project really uses: a value with a
/// digit may be a real secret.
fn is_clear_placeholder(value: &str) -> bool {
    !value.contains(|c: char| c.is_ascii_digit()) && is_placeholder(value)
}

/// Whether `value` points to a secret in a secret manager, or is encrypted. Both are made to be shared.
fn is_safe_to_commit(value: &str) -> bool {
    is_only_secret_reference(value)
        || ["encrypted:", "ENC[", "EJ[1:"].iter().any(|prefix| value.starts_with(prefix))
}
