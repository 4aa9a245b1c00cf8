//! Works out which lines of a message file git keeps. The `commit-msg` hook gets the file before
//! git removes its comments, and the diff that `git commit --verbose` shows.

use super::Repo;
use crate::error::Result;

/// With `--verbose` or `--cleanup=scissors`, git drops everything from this comment onwards.
const SCISSORS: &str = " ------------------------ >8 ------------------------";
/// Git writes this below the scissors. In other languages only the diff shows that git wrote them.
const BELOW_SCISSORS: &str = " Do not modify or remove the line above.";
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

        // A hook is not told about `--verbose`, so the text below the scissors must show it. A
        // script may use that flag with `GIT_EDITOR=:`.
        let is_cut = |below: &str| {
            below.contains("\ndiff --git ")
                || used_editor
                    && (last("commit.") == Some("scissors") || below.contains(BELOW_SCISSORS))
        };
        let mut kept = String::new();
        let mut read = 0;
        for line in text.split_inclusive('\n') {
            read += line.len();
            let comment_text = line.strip_prefix(comment);
            if comment_text.is_some_and(|rest| rest.trim_end() == SCISSORS) && is_cut(&text[read..])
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
