//! The formats in which sops stores a file, and the rows of its dotenv format.

use super::variable::FileVariable;
use crate::format::Template;
use crate::format::foreign::SOPS_PREFIX;

/// The start of each row of metadata in a dotenv file.
pub(super) const METADATA_PREFIX: &str = "sops_";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SopsFormat {
    Dotenv,
    Json,
    Yaml,
    Ini,
}

impl SopsFormat {
    /// The format of an encrypted file. Its name does not tell, because users can choose any.
    pub fn of(text: &str) -> Option<Self> {
        let has_line = |start: &str| text.lines().any(|line| line.starts_with(start));
        if !text.contains(SOPS_PREFIX) {
            None
        } else if text.trim_start().starts_with('{') {
            Some(Self::Json)
        } else if has_line("sops_mac=") {
            Some(Self::Dotenv)
        } else if has_line("[sops]") {
            Some(Self::Ini)
        } else {
            has_line("sops:").then_some(Self::Yaml)
        }
    }

    /// The name for `--input-type` and `--output-type`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Dotenv => "dotenv",
            Self::Json => "json",
            Self::Yaml => "yaml",
            Self::Ini => "ini",
        }
    }
}

/// The variables of a dotenv file, with a mask for each encrypted value. For sops, a value is the
/// rest of its line with any quotes and comments, and `\n` is the only escape.
pub fn sops_variables(text: &str) -> Vec<FileVariable> {
    let variable = |(index, line): (usize, &str)| {
        let (name, value) = line.split_once('=')?;
        if name.is_empty() || name.starts_with('#') || name.starts_with(METADATA_PREFIX) {
            None
        } else if value.starts_with(SOPS_PREFIX) {
            Some(FileVariable::not_decrypted(name, index + 1, value))
        } else {
            let template = Template::literal(&value.replace("\\n", "\n"));
            Some(FileVariable::plain(name, index + 1, template))
        }
    };
    text.split('\n').enumerate().filter_map(variable).collect()
}
