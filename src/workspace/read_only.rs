//! The environments whose files refuse changes.

use std::collections::BTreeSet;

use super::Workspace;
use crate::config::FILE;
use crate::error::{Error, Kind, Result};
use crate::fs::{TreePath, real_path};
use crate::layers::is_template;
use crate::notes::listed;
use crate::store::{AuditEntry, Operation, Status, Touched};

impl Workspace {
    /// The read-only environments that any of `files` belongs to, under its own name or a link's target's.
    pub fn read_only_among<'a>(
        &self,
        files: impl IntoIterator<Item = &'a TreePath>,
    ) -> Vec<String> {
        let (root, names) = (&self.repo().root, &self.config.read_only);
        let mut found = BTreeSet::new();
        for file in files.into_iter().take_while(|_| !names.is_empty()) {
            let real = real_path(&file.under(root));
            let target = TreePath::new(
                real.strip_prefix(root)
                    .ok()
                    .or(real.file_name().map(AsRef::as_ref))
                    .unwrap_or(&real),
            );
            let is_its = |name: &&String| {
                [file].into_iter().chain(&target).any(|file| self.belongs(file, name))
            };
            found.extend(names.iter().filter(is_its).cloned());
        }
        found.into_iter().collect()
    }

    /// `.env.production.local`, `config/production.yaml` and `appsettings.Production.json` all do.
    fn belongs(&self, file: &TreePath, environment: &str) -> bool {
        let is_named = format!(".{}.", file.name())
            .to_lowercase()
            .contains(&format!(".{environment}.").to_lowercase());
        let patterns =
            self.config.layers.iter().flatten().filter(|pattern| pattern.contains("{env}"));
        let mut layers =
            patterns.map(|pattern| format!("/{}", pattern.replace("{env}", environment)));
        is_named && !is_template(file) || layers.any(|layer| format!("/{file}").ends_with(&layer))
    }

    /// Refuses `changes` if they reach a read-only environment, and if they were `meant`, audits that.
    pub fn check_read_only(
        &self,
        operation: Operation,
        changes: Vec<Touched>,
        meant: bool,
    ) -> Result<()> {
        let files: BTreeSet<_> =
            changes.iter().filter_map(|touched| touched.file.as_ref()).collect();
        let read_only = self.read_only_among(files.iter().copied());
        if read_only.is_empty() {
            return Ok(());
        }
        let files = files.into_iter().filter(|file| !self.read_only_among([*file]).is_empty());
        let message = format!(
            "{FILE} makes {} read-only, so {} was not changed",
            listed(&read_only),
            listed(files)
        );
        if meant {
            let status = Status::Refused;
            self.store.audit(&AuditEntry {
                status,
                changes,
                read_only,
                ..self.entry(operation)?
            })?;
        }
        Err(Error::new(Kind::ReadOnly, message)
            .hint("`--allow read-only` changes it all the same, and is audited"))
    }
}
