//! Audits a reveal that is repeated all day, such as each time that a shell enters a directory.

use super::Project;
use crate::error::Result;
use crate::resolve::Definition;
use crate::secret::Redactor;
use crate::store::{Action, AuditItem};

impl Project {
    /// Like `reveal_definitions`, but logs a secret only if its present value has not been logged
    /// in this way during the last day.
    pub fn reveal_repeatedly(
        &self,
        redactor: Redactor,
        definitions: &[&Definition],
    ) -> Result<Redactor> {
        if !self.caller.reveal {
            return Ok(redactor);
        }
        let mut logged = self.store.logged_reveals()?;
        let mut new_items = Vec::new();
        for secret in definitions.iter().filter(|definition| definition.is_secret(&redactor)) {
            let item = AuditItem {
                file: secret.source.file().cloned(),
                variable: Some(secret.redacted_name(&redactor)),
                action: Action::Revealed,
            };
            if logged.add(&self.store, &item, &secret.value.clone().unwrap_or_default()) {
                new_items.push(item);
            }
        }
        if new_items.is_empty() {
            return Ok(redactor.revealing());
        }
        let redactor = self.reveal(redactor, new_items, Vec::new())?;
        // If this fails, the next reveal is only logged once more.
        _ = self.store.write_logged_reveals(&logged);
        Ok(redactor)
    }
}
