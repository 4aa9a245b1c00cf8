//! Finds the lines that dotenvx and sops keep for themselves, such as keys and a MAC.

use std::collections::BTreeSet;

use super::sops::{METADATA_PREFIX, SopsFormat};
use crate::format::foreign::DOTENVX_PUBLIC_KEY;
use crate::format::{Document, EncryptionTool, line_ranges};

/// The start of each line of the banner above a public key.
const DOTENVX_BANNER: &str = "#/";

impl Document {
    /// The indexes of the lines with the metadata of the tool that has encrypted the file.
    pub fn tool_metadata_lines(&self) -> BTreeSet<usize> {
        let text = self.text.expose();
        let lines = line_ranges(text).map(|line| text[line].trim_end()).enumerate();
        match (self.encrypted_by(), SopsFormat::of(text)) {
            (Some(EncryptionTool::Dotenvx), _) => {
                starting_with(lines, &[DOTENVX_PUBLIC_KEY, DOTENVX_BANNER])
            }
            (Some(_), Some(SopsFormat::Dotenv)) => starting_with(lines, &[METADATA_PREFIX]),
            (Some(_), Some(format)) => sops_blocks(lines, format),
            _ => BTreeSet::new(),
        }
    }
}

fn starting_with<'a>(
    lines: impl Iterator<Item = (usize, &'a str)>,
    starts: &[&str],
) -> BTreeSet<usize> {
    let found = lines.filter(|(_, line)| starts.iter().any(|start| line.starts_with(start)));
    found.map(|(index, _)| index).collect()
}

/// The lines of each `sops` table, in the layout that sops writes.
fn sops_blocks<'a>(
    lines: impl Iterator<Item = (usize, &'a str)>,
    format: SopsFormat,
) -> BTreeSet<usize> {
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let mut found = BTreeSet::new();
    let mut header: Option<&str> = None;
    for (index, line) in lines {
        header = header.filter(|header| match format {
            SopsFormat::Ini => !line.starts_with('['),
            _ => {
                line.is_empty()
                    || indentation(line) > indentation(header)
                    || indentation(line) == indentation(header)
                        && line.trim_start().starts_with('}')
            }
        });
        let is_header = matches!(line, "sops:" | "[sops]") || line.trim_start() == "\"sops\": {";
        if header.is_none() && is_header {
            header = Some(line);
        }
        if header.is_some() {
            found.insert(index);
        }
    }
    found
}
