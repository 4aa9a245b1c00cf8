//! Converts each file, and then writes the settings and the allow file.

use std::path::PathBuf;

use serde::Serialize;

use super::baseline::Baseline;
use super::conversion::{Conversion, NewRule};
use super::scanned_files::ScannedFiles;
use super::settings_text::with_entries;
use super::sources::{Format, SourceFile, read_sources};
use super::{gitleaks_config, gitleaks_ignore};
use crate::config::{AllowList, Config, SETTINGS_FILE, ScanSettings};
use crate::error::Result;
use crate::format::Document;
use crate::project::{Progress, Project, Selection};
use crate::scan::allow_file::{self, ALLOW_FILE};
use crate::scan::detect::{Detector, Evidence, OwnSecrets};
use crate::scan::finding::{Finding, Source};
use crate::scan::scanner::{FileSecrets, Scanner};
use crate::secret::{Classifier, Redacted, Redactor};
use crate::value::Value;

/// The result of `scan allow --import`. It lists only what was not there before.
#[derive(Debug, Serialize)]
pub struct ImportOutcome {
    /// The files that were read.
    pub sources: Vec<String>,
    pub file: &'static str,
    /// The findings that were added to `file`.
    pub allowed: Vec<Finding>,
    /// The number of `[[scan.allow]]` entries that were added to the settings.
    pub allow_lists: usize,
    /// The ids of the `[[scan.rules]]` that were added to the settings.
    pub rules: Vec<Redacted>,
    pub not_converted: Vec<NotConverted>,
}

#[derive(Debug, Serialize)]
pub struct NotConverted {
    pub source: String,
    pub item: Redacted,
    pub reason: String,
}

/// Imports the files at `paths`, or the usual files if there are none.
pub fn import(
    project: &Project,
    selection: &Selection,
    paths: &[PathBuf],
    progress: &mut dyn Progress,
) -> Result<ImportOutcome> {
    project.store.check_settings_are_own()?;
    let repo = project.repo();
    let sources = read_sources(project, paths)?;
    let own =
        OwnSecrets::load(project, selection, &repo.search_env_files()?, &mut repo.scan_reader(1)?)?;
    let redactor = project.redactor(&own.current)?;
    let mut scanner = Scanner::new(project, own);
    let old_content = project.store.read_file(&Config::path())?;
    let old = Document::parse(&Config::path(), &old_content.clone().unwrap_or_default())?;
    let mut changes = Changes::default();

    // The rules come first, because the entries of the other files may be about their findings.
    for source in sources.iter().filter(|source| source.format == Format::GitleaksConfig) {
        let conversion = gitleaks_config::convert(&source.name, &source.text)?;
        changes.add(source, conversion, &scanner, &redactor);
    }
    let with_rules = with_entries(old.text.expose(), "rules", &changes.rules)?;
    let config = Config::parse(&repo.root, &with_rules)?;
    scanner.detector =
        Detector::new(Classifier::new(config.secrets, &config.scan), scanner.detector.own);
    let mut files = ScannedFiles::new(project, &scanner.detector)?;
    for source in &sources {
        let conversion = match source.format {
            Format::GitleaksConfig => Conversion::default(),
            Format::GitleaksIgnore => gitleaks_ignore::convert(source, &mut files)?,
            Format::Baseline => Baseline::parse(source)?.convert(source, &mut files)?,
        };
        changes.add(source, conversion, &scanner, &redactor);
        // The other tool's own file has hashes or examples of secrets.
        if let Some(path) =
            source.tree_path.as_ref().filter(|_| source.format != Format::GitleaksIgnore)
        {
            changes.allow_harmless(&scanner.detector, path.as_str(), "", &source.text);
        }
    }
    drop(files);
    let new_text = with_entries(&with_rules, "allow", &changes.lists)?;
    scanner.settings = Config::parse(&repo.root, &new_text)?.scan;
    // A pattern may spell out the harmless value that it allows.
    let patterns =
        changes.lists.iter().flat_map(|it| [&it.paths, &it.values, &it.assignments, &it.lines]);
    let patterns = patterns.flatten().chain(changes.rules.iter().map(|rule| &rule.pattern));
    changes.harmless_texts.extend(patterns.cloned());
    changes.allow_harmless(&scanner.detector, SETTINGS_FILE, old.text.expose(), &new_text);
    changes.secrets.retain(|file| !file.candidates.is_empty());
    let findings = scanner.report_from(Source::File, changes.secrets)?.findings;

    if new_text != old.text.expose() {
        let session = project.begin_write(progress)?;
        project.check_unchanged(&Config::path(), old_content.as_ref())?;
        // This keeps the file's encoding and byte order mark.
        let new = old.with_text(&new_text)?;
        session.write_project_file(&Config::path(), new.content()?.expose(), 0o644)?;
    }
    let printable = |rule: &NewRule| redactor.known_secrets_only(&Value::new(&rule.id));
    Ok(ImportOutcome {
        sources: sources.into_iter().map(|source| source.name).collect(),
        file: ALLOW_FILE,
        allowed: allow_file::append(project, findings, progress)?,
        allow_lists: changes.lists.len(),
        rules: changes.rules.iter().map(printable).collect(),
        not_converted: changes.not_converted,
    })
}

/// What the import adds to the project.
#[derive(Default)]
struct Changes {
    rules: Vec<NewRule>,
    lists: Vec<AllowList>,
    secrets: Vec<FileSecrets>,
    harmless_texts: Vec<String>,
    not_converted: Vec<NotConverted>,
}

impl Changes {
    /// Allows the secrets that the text `new` has and `old` has not, if they are inside a pattern or
    /// a hash. The project's own secrets are never allowed.
    fn allow_harmless(&mut self, detector: &Detector, path: &str, old: &str, new: &str) {
        let before = detector.read_whole(path, old.as_bytes());
        let mut found = detector.read_whole(path, new.as_bytes());
        found.retain(|found| {
            let secret = String::from_utf8_lossy(found.secret.expose());
            // A string in TOML or JSON may double the backslashes of a pattern.
            let unescaped = secret.replace(r"\\", r"\");
            let has_secret = |text: &String| text.contains(&*secret) || text.contains(&unescaped);
            found.evidence != Evidence::OwnSecret
                && before.iter().all(|old| old.secret != found.secret)
                && self.harmless_texts.iter().any(has_secret)
        });
        self.secrets.push(FileSecrets::all_new(path.to_owned(), found));
    }

    /// Takes what the settings do not have yet.
    fn add(
        &mut self,
        source: &SourceFile,
        conversion: Conversion,
        scanner: &Scanner,
        redactor: &Redactor,
    ) {
        const HAS_SECRET: &str =
            "it has a secret from your config files, and the settings are meant to be committed";
        let Conversion { rules, lists, secrets, harmless_texts, mut left_out } = conversion;
        let ScanSettings { rules: old_rules, allow: old_lists, .. } = &scanner.settings;
        let has_own_secret = |text: &String| {
            let found = scanner.detector.read_whole(SETTINGS_FILE, text.as_bytes());
            found.iter().any(|found| found.evidence == Evidence::OwnSecret)
        };
        let mut refused_rules = Vec::new();
        for rule in rules {
            let old = old_rules.iter().map(|old| (&old.id, old.pattern.as_str()));
            let added = self.rules.iter().map(|added| (&added.id, added.pattern.as_str()));
            let reason = match old.chain(added).find(|(id, _)| **id == rule.id) {
                Some((_, pattern)) if pattern == rule.pattern => continue,
                Some(_) => "the settings have a rule with that id and another pattern",
                None if [&rule.pattern, &rule.description]
                    .into_iter()
                    .chain(&rule.keywords)
                    .any(has_own_secret) =>
                {
                    HAS_SECRET
                }
                None => {
                    self.rules.push(rule);
                    continue;
                }
            };
            left_out.push((format!("rule {}", rule.id), reason.into()));
            refused_rules.push(rule.id);
        }
        for (item, list) in lists {
            let patterns = [&list.paths, &list.values, &list.assignments, &list.lines];
            if patterns.into_iter().flatten().any(has_own_secret) {
                left_out.push((item, HAS_SECRET.into()));
            } else if list.rules.iter().any(|id| refused_rules.contains(id)) {
                left_out.push((item, "its rule was not converted".into()));
            } else if !old_lists.contains(&list) && !self.lists.contains(&list) {
                self.lists.push(list);
            }
        }
        self.secrets.extend(secrets);
        self.harmless_texts.extend(harmless_texts);
        left_out.dedup();
        self.not_converted.extend(left_out.into_iter().map(|(item, reason)| NotConverted {
            source: source.name.clone(),
            item: redactor.known_secrets_only(&Value::new(item)),
            reason,
        }));
    }
}
