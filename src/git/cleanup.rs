//! Works out which lines of a message file git keeps. The `commit-msg` hook gets the file before
//! git removes its comments, and the diff that `git commit --verbose` shows.

use super::Repo;
use crate::error::Result;

/// Git drops everything from the comment with this text onwards.
const SCISSORS: &str = " ------------------------ >8 ------------------------";
/// The characters from which git chooses with `core.commentChar=auto`.
const AUTOMATIC_COMMENT_CHARS: &str = "#;@!$%^&|:";

impl Repo {
    /// `text` as git will commit it, except that a comment becomes an empty line, so that line
    /// numbers stay the same. It must be called from a hook, whose environment says whether an
    /// editor was used. A hook is not told about `--cleanup`, so only the config counts.
    pub fn cleaned_message(&self, text: &str) -> Result<String> {
        let config = self.config_entries(r"^(core\.comment(char|string)|commit\.cleanup)$")?;
        let last = |section| {
            let entry = config.iter().rfind(|entry| entry.key.starts_with(section));
            entry.map(|entry| entry.value.as_str())
        };
        let used_editor = std::env::var_os("GIT_EDITOR").is_none_or(|editor| editor != ":");
        let strips_comments = match last("commit.") {
            None | Some("default") => used_editor,
            Some(mode) => mode == "strip",
        };
        let comment = match last("core.").unwrap_or("#") {
            setting if setting.eq_ignore_ascii_case("auto") => automatic_comment_char(text),
            setting => Some(setting),
        };
        let Some(comment) = comment else { return Ok(text.to_owned()) };

        let mut kept = String::new();
        let mut read = 0;
        for line in text.split_inclusive('\n') {
            read += line.len();
            let comment_text = line.strip_prefix(comment);
            // A script may run `git commit --verbose` with `GIT_EDITOR=:`, and the diff shows that.
            if comment_text.is_some_and(|rest| rest.trim_end() == SCISSORS)
                && (used_editor || text[read..].contains("\ndiff --git "))
            {
                break;
            }
            kept += if strips_comments && comment_text.is_some() { "\n" } else { line };
        }
        Ok(kept)
    }
}

/// The comment character that git has chosen. Its instructions have a line with only that character.
fn automatic_comment_char(text: &str) -> Option<&str> {
    let mut before_diff = text.split(SCISSORS).next().unwrap_or(text).lines();
    before_diff.rfind(|line| line.len() == 1 && AUTOMATIC_COMMENT_CHARS.contains(line))
}
