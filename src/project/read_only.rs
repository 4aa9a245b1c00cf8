//! Enforces the `read_only` setting, which lists the environments whose files must not be changed.

use std::collections::BTreeSet;

use super::Project;
use crate::config::SETTINGS_FILE;
use crate::diagnostic::ProjectHint;
use crate::display::comma_list;
use crate::error::{Error, Kind, Result};
use crate::fs::{TreePath, real_path};
use crate::resolve::is_template;
use crate::store::{AuditEntry, AuditItem, Operation, Status};

impl Project {
    /// The read-only environments that any of `files` belongs to. For a symlink, both its own name
    /// and the name of its target count.
    pub fn read_only_environments_of<'a>(
        &self,
        files: impl IntoIterator<Item = &'a TreePath>,
    ) -> Vec<String> {
        if self.config.read_only.is_empty() {
            return Vec::new();
        }
        let mut environments = BTreeSet::new();
        for file in files {
            let target = self.symlink_target(file);
            for environment in &self.config.read_only {
                let belongs = |path| self.belongs_to_environment(path, environment);
                if belongs(file) || target.as_ref().is_some_and(belongs) {
                    environments.insert(environment.clone());
                }
            }
        }
        environments.into_iter().collect()
    }

    /// The path of `file` with symlinks resolved. Outside the work tree, only the file name.
    fn symlink_target(&self, file: &TreePath) -> Option<TreePath> {
        let root = &self.repo().root;
        let real = real_path(&file.to_path(root));
        match (real.strip_prefix(root), real.file_name()) {
            (Ok(relative), _) => TreePath::new(relative),
            (Err(_), Some(name)) => TreePath::new(name),
            (Err(_), None) => TreePath::new(&real),
        }
    }

    /// Whether `file` belongs to `environment`, by its name or by the `layers` setting.
    /// `.env.production.local`, `config/production.yaml` and `appsettings.Production.json` all
    /// belong to `production`.
    pub fn belongs_to_environment(&self, file: &TreePath, environment: &str) -> bool {
        let dotted_name = format!(".{}.", file.file_name()).to_lowercase();
        if dotted_name.contains(&format!(".{environment}.").to_lowercase()) && !is_template(file) {
            return true;
        }
        let patterns = self.config.layers.iter().flatten();
        patterns.filter(|pattern| pattern.contains("{env}")).any(|pattern| {
            format!("/{file}").ends_with(&format!("/{}", pattern.replace("{env}", environment)))
        })
    }

    /// Fails if `changes` touch a file of a read-only environment. With `audit_refusal`, the audit
    /// log records the refused attempt.
    pub fn check_read_only(
        &self,
        operation: Operation,
        changes: Vec<AuditItem>,
        audit_refusal: bool,
    ) -> Result<()> {
        let files: BTreeSet<_> = changes.iter().filter_map(|change| change.file.as_ref()).collect();
        let read_only = self.read_only_environments_of(files.iter().copied());
        if read_only.is_empty() {
            return Ok(());
        }
        let read_only_files =
            files.into_iter().filter(|file| !self.read_only_environments_of([*file]).is_empty());
        let message = format!(
            "{SETTINGS_FILE} makes {} read-only, so {} was not changed",
            comma_list(&read_only),
            comma_list(read_only_files)
        );
        if audit_refusal {
            self.store.append_audit_entry(&AuditEntry {
                status: Status::Refused,
                changes,
                read_only,
                ..self.new_audit_entry(operation)?
            })?;
        }
        Err(Error::new(Kind::ReadOnly, message).hint(ProjectHint::AllowReadOnly))
    }
}
