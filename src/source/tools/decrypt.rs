//! Turns what dotenvx or sops prints into the variables of a file, or into its plain document.

use std::path::Path;

use super::program::EncryptionTools;
use crate::error::{Error, Kind, Result};
use crate::format::{
    Document, DotenvxFile, EncryptionTool, FileVariable, SopsFormat, Template, sops_variables,
};
use crate::fs::TreePath;
use crate::store::Store;
use crate::value::{Content, Value};

impl EncryptionTools<'_> {
    /// The variables of `content`, which is a version of the file at the absolute `path`. They are
    /// in the order of the file, and `${NAME}` is not expanded.
    pub fn decrypt_variables(
        &self,
        store: &Store,
        tool: EncryptionTool,
        path: &Path,
        content: &Content,
    ) -> Result<Vec<FileVariable>> {
        match tool {
            EncryptionTool::Dotenvx => {
                let file = DotenvxFile::parse(&parse_dotenv(content)?);
                Ok(file.variables(&self.dotenvx_plain_texts(store, path, &file)?))
            }
            EncryptionTool::Sops => self.sops_variables(path, content),
            EncryptionTool::GitCrypt => Err(self.failure(path, "git-crypt has locked it")),
        }
    }

    fn sops_variables(&self, path: &Path, content: &Content) -> Result<Vec<FileVariable>> {
        let text = str::from_utf8(content.expose()).unwrap_or_default();
        let json = self.sops_json(path, content)?;
        if SopsFormat::of(text) == Some(SopsFormat::Dotenv) {
            let mut variables = sops_variables(text);
            for variable in variables.iter_mut().filter(|variable| variable.is_encrypted) {
                let value = json.get(&variable.name).and_then(scalar_text);
                let value = value.ok_or_else(|| self.failure(path, "sops left out a value"))?;
                variable.template = Template::of(value);
            }
            return Ok(variables);
        }
        if let Some(wrapped) = wrapped_text(&json) {
            return Ok(FileVariable::all_of(&parse_dotenv(&Content::new(wrapped))?));
        }
        let variable = |(name, value): (&String, &serde_json::Value)| {
            let value = scalar_text(value).ok_or_else(|| {
                self.failure(path, "it has nested values, which are no variables")
            })?;
            Ok(FileVariable::secret(name, 1, Template::of(value)))
        };
        json.as_object().into_iter().flatten().map(variable).collect()
    }

    /// The text of `content` with its values decrypted, to be shown.
    pub fn decrypt_text(
        &self,
        store: &Store,
        tool: EncryptionTool,
        path: &Path,
        content: &Content,
    ) -> Result<Value> {
        if tool == EncryptionTool::Dotenvx {
            let document = parse_dotenv(content)?;
            let file = DotenvxFile::parse(&document);
            return Ok(
                file.decrypted_text(&document, &self.dotenvx_plain_texts(store, path, &file)?)
            );
        }
        let text = self.run_sops(path, content, None)?;
        let is_json_file = path.extension().is_some_and(|extension| extension == "json");
        let json = serde_json::from_str(text.expose()).ok().filter(|_| !is_json_file);
        Ok(json.as_ref().and_then(wrapped_text).map_or(text, Value::new))
    }
}

/// Parses `content` as dotenv, whatever the name of its file is.
fn parse_dotenv(content: &Content) -> Result<Document> {
    Document::parse(&TreePath::new(".env").unwrap_or_default(), content)
        .map_err(|error| Error::new(Kind::Syntax, error.message.replacen(".env", "its text", 1)))
}

/// The text of a file that sops has encrypted as a whole.
pub fn wrapped_text(json: &serde_json::Value) -> Option<&str> {
    json.as_object().filter(|object| object.len() == 1)?.get("data")?.as_str()
}

fn scalar_text(value: &serde_json::Value) -> Option<Value> {
    match value {
        serde_json::Value::String(text) => Some(Value::new(text)),
        serde_json::Value::Null => Some(Value::default()),
        serde_json::Value::Array(_) | serde_json::Value::Object(_) => None,
        number_or_boolean => Some(Value::new(number_or_boolean.to_string())),
    }
}
