//! One variable in the output of a query.

use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Result;
use crate::format::Type;
use crate::fs::TreePath;
use crate::project::Project;
use crate::resolve::{Definition, Source};
use crate::secret::{Redacted, Redactor};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Variable {
    pub name: String,
    /// `None` if a temporary override unsets the variable.
    pub value: Option<Redacted>,
    /// The path of a file, `temporary` or `inherited`.
    pub source: String,
    #[serde(skip)]
    pub file: Option<TreePath>,
    #[serde(skip)]
    pub is_temporary: bool,
    pub line: Option<usize>,
    pub is_secret: bool,
    /// Whether the value has a reference to a secret manager, in place of the secret.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_reference: bool,
    /// Whether it has no value, because of a merge conflict that the user must settle.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub in_conflict: bool,
    /// Whether a program would get another value, which must be fetched first.
    #[serde(skip)]
    pub needs_fetching: bool,
    /// The type of the value. The variables of a dotenv file have no type.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<Type>,
    /// The sources whose values this value overrides, highest first. Only a listing has them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<String>,
}

impl Variable {
    /// Prepares `definitions` for output, with their secrets redacted. With `--reveal`, the secrets
    /// are shown, and the audit log records this.
    pub(super) fn from_definitions(
        project: &Project,
        redactor: Redactor,
        definitions: &[Definition],
    ) -> Result<Vec<Self>> {
        let redactor = project.reveal_definitions(redactor, definitions)?;
        let variable = |definition: &Definition| {
            let (value, is_secret) = definition.redact_and_classify(&redactor).unzip();
            Self {
                name: definition.redacted_name(&redactor),
                value,
                source: definition.source.to_string(),
                file: definition.source.file().cloned(),
                is_temporary: definition.source == Source::Temporary,
                line: definition.source.line(),
                is_secret: is_secret.unwrap_or(false),
                is_reference: definition.has_reference,
                in_conflict: definition.is_in_conflict(),
                needs_fetching: definition.needs_fetching,
                kind: definition.kind,
                overrides: Vec::new(),
            }
        };
        Ok(definitions.iter().map(variable).collect())
    }
}
