//! Has sops decrypt a file, with only those of its keys whose servers the user has chosen.

use std::path::Path;

use super::program::{EncryptionTools, ToolCall};
use crate::diagnostic::FormatHint;
use crate::error::Result;
use crate::format::{EncryptionTool, SopsFormat, disable_untrusted_sops_keys};
use crate::value::{Content, Value};

const INPUT: &str = "input";

impl EncryptionTools<'_> {
    /// A sops file of any format as JSON. A file that sops has wrapped is `{"data": TEXT}`.
    /// `content` is a version of the file at the absolute `path`.
    pub fn sops_json(&self, path: &Path, content: &Content) -> Result<serde_json::Value> {
        let output = self.run_sops(path, content, Some(SopsFormat::Json))?;
        serde_json::from_str(output.expose())
            .map_err(|_| self.failure(path, "sops did not print one JSON document"))
    }

    /// The plain text of a sops file, in the format `output` or else in its own.
    pub(super) fn run_sops(
        &self,
        path: &Path,
        content: &Content,
        output: Option<SopsFormat>,
    ) -> Result<Value> {
        let tool = EncryptionTool::Sops;
        let text = str::from_utf8(content.expose()).unwrap_or_default();
        let Some(format) = SopsFormat::of(text) else {
            return Err(self.failure(path, "it is not a file that sops has encrypted"));
        };
        let Some(safe) = disable_untrusted_sops_keys(format, text, self.environment) else {
            let cause = "its sops metadata is not in the form that sops writes";
            return Err(self.failure(path, cause).hint(self.run_by_hand(tool, path)));
        };
        let mut environment = self.environment.clone();
        environment.insert("SOPS_DISABLE_VERSION_CHECK".to_owned(), Value::new("1"));
        #[rustfmt::skip]
        let arguments = &[
            "--config", "/dev/null", "--decrypt", "--input-type", format.name(),
            "--output-type", output.unwrap_or(format).name(), INPUT,
        ];
        let (input, environment) = (safe.text.as_bytes(), &environment);
        let output =
            self.run(&ToolCall { tool, path, input_name: INPUT, input, arguments, environment })?;
        if output.is_success {
            return Ok(output.stdout);
        }
        let said = |text: &str| output.stderr.expose().contains(text);
        if said("MAC mismatch") || said("Could not decrypt") || said("Error decrypting tree") {
            let cause = "sops found a MAC mismatch, so the file was changed without sops";
            return Err(self.failure(path, cause).hint(FormatHint::RestoreDamagedFileWithGit));
        }
        let cause = match (said("Failed to get the data key"), safe.refusal) {
            (true, Some(refusal)) => format!("sops has no other key for it, and {refusal}"),
            (true, None) => "sops has no key for it".to_owned(),
            (false, _) => "sops failed".to_owned(),
        };
        Err(self.failure(path, cause).hint(self.run_by_hand(tool, path)))
    }
}
