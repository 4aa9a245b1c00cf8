//! The project's own secrets, present and past, less those that are nobody's secret.

use std::collections::BTreeSet;

use super::plausible::is_placeholder;
use crate::error::Result;
use crate::format::{Document, Format};
use crate::fs::{self, TreePath};
use crate::git::Objects;
use crate::layers::is_template;
use crate::secret::{
    Classifier, Finder, Match, Normalized, PastSecrets, Prefilter, Secret, Secrets, find_tokens,
    noise_in,
};
use crate::store::State;
use crate::value::{Content, Value};
use crate::workspace::Workspace;

pub struct OwnSecrets {
    /// All that the files hold now, also those too weak to report.
    pub present: Secrets,
    pub prefilter: Prefilter,
    /// Defaults that every clone has, and placeholders, each normalised.
    public: BTreeSet<Content>,
}

impl OwnSecrets {
    pub fn none() -> Self {
        Self {
            present: Secrets::default(),
            prefilter: Prefilter::new(Finder::new(&PastSecrets::default(), &Secrets::default())),
            public: BTreeSet::new(),
        }
    }

    /// From the `found` env files and those that the settings name. Past and encrypted secrets come
    /// from the index of keyed hashes.
    pub fn load(workspace: &Workspace, found: &[TreePath], objects: &mut Objects) -> Result<Self> {
        let (classifier, mut state) = (&workspace.classifier, State::default());
        workspace.read_all_into(&mut state, found)?;
        workspace.learn_pulled_secrets(&state);
        for error in state.problems() {
            workspace.notes.note(format!("{error}; its newest secrets may go unnoticed"));
        }
        let present = workspace.secrets(&[&state]);
        let reportable = present.filtered(Secret::is_reportable).with_encodings();
        let finder = Finder::new(&workspace.store.past_secrets()?.reportable(), &reportable);

        let (mut committed, mut suggested, mut templates) =
            (Secrets::default(), Secrets::default(), State::default());
        workspace.read_into(&mut templates, found.iter().filter(|path| is_template(path)));
        templates.documents().for_each(|template| suggested.learn_document(classifier, &template));
        for (name, rule) in &workspace.config.rules {
            rule.test_value.iter().for_each(|value| suggested.insert(name, &Value::new(value)));
        }
        for path in state
            .files
            .keys()
            .chain(templates.files.keys())
            .filter(|path| Format::of(path).is_some())
        {
            let blob = objects.read(&format!("HEAD:{path}"))?;
            let document =
                blob.and_then(|blob| Document::parse(path, &Content::new(blob.bytes)).ok());
            let mut held = Secrets::default();
            document.inspect(|document| held.learn_document(classifier, document));
            // A file that was forced past its ignore rule is a leak, not a set of defaults.
            if held.iter().any(Secret::is_reportable)
                && (is_template(path) || !workspace.repo().would_ignore(path)?)
            {
                committed.add(&held);
            }
        }
        // A real key that was pasted into the template is the commonest leak of all.
        let is_made_up = |secret: &Secret| {
            let text = secret.text.expose();
            (text.len() < 16 || noise_in(text) * 2 < text.len()) && find_tokens(text).is_empty()
        };
        committed.add(&suggested.filtered(is_made_up));
        committed.add(&present.filtered(|secret| secret.as_text().is_some_and(is_filler)));
        let committed = committed.with_encodings();
        let public = committed.iter().map(|secret| normalized(secret.text.expose())).collect();
        Ok(Self { present, prefilter: Prefilter::new(finder), public })
    }

    /// Of two where one was loaded from more files than the other.
    pub fn finds_the_same_as(&self, other: &Self) -> bool {
        self.prefilter.count() == other.prefilter.count() && self.public == other.public
    }

    /// Whether this match in `text` is worth a report.
    pub fn counts(&self, found: &Match, text: &[u8], classifier: &Classifier) -> bool {
        let (text, name) = (&text[found.range.clone()], found.name);
        let value = Value::new(String::from_utf8_lossy(text));
        found.is_distinct
            && !self.public.contains(&normalized(text))
            && !is_filler(value.expose())
            && !classifier.is_cleared(name)
            && !classifier.is_identifier(name, &value)
            && !is_bystander(name, &value, classifier)
    }
}

fn normalized(text: &[u8]) -> Content {
    Content::new(Normalized::new(text).bytes)
}

/// Words such as `auth.label: Company login` are masked for the key above them, and stop no commit.
fn is_bystander(key: &str, value: &Value, classifier: &Classifier) -> bool {
    let is_words = !value.expose().contains(|c: char| c.is_ascii_digit())
        && noise_in(value.expose().as_bytes()) < 8;
    key.rsplit_once('.').is_some_and(|(_, last)| {
        is_words && last != "value" && classifier.secrets_in(last, value).is_empty()
    })
}

/// A value that is in use gets less benefit of the doubt than one in a stranger's file.
fn is_filler(value: &str) -> bool {
    !value.contains(|c: char| c.is_ascii_digit()) && is_placeholder(value)
}

/// The env files near the root and near the `staged` paths. Walking the whole work tree would take
/// longer than the rest of the hook; those further off are known from the index of past secrets.
pub fn nearby_env_files<'a>(
    workspace: &Workspace,
    staged: impl Iterator<Item = &'a str>,
) -> Vec<TreePath> {
    /// Where monorepos keep their packages.
    const GROUPS: &[&str] = &["apps", "packages", "services", "projects", "libs"];
    const MOST: usize = 64;
    let root = &workspace.repo().root;
    let children = |folder: &TreePath| {
        let names = fs::list(&folder.under(root)).unwrap_or_default();
        names.into_iter().filter_map(|name| folder.join(name)).collect::<Vec<_>>()
    };
    let mut folders: BTreeSet<_> =
        staged.filter_map(TreePath::new).flat_map(|path| path.folder().descent()).collect();
    folders.insert(TreePath::default());
    let top = children(&TreePath::default());
    let packages = top
        .iter()
        .filter(|path| GROUPS.contains(&path.name()))
        .flat_map(|group| children(group).into_iter().take(MOST));
    let others =
        top.iter().filter(|path| !path.name().contains('.')).take(MOST).cloned().chain(packages);
    let has_env = |folder: &TreePath| {
        [".env", ".env.local"].iter().any(|name| folder.under(root).join(name).is_file())
    };
    folders.retain(|folder| folder.as_str().is_empty() || has_env(folder));
    folders.extend(others.filter(has_env));
    let is_env = |path: &TreePath| path.name().starts_with(".env") && path.under(root).is_file();
    folders.iter().flat_map(children).filter(is_env).collect()
}
