//! Transcripts for snapshot tests: each command with its stdout, stderr and exit status.

use regex::bytes::RegexBuilder;

use super::project::Sandbox;

/// Patterns for output that differs on each run, each with the text that replaces it.
const PLACEHOLDERS: [(&str, &str); 6] = [
    (r"env-snap-[0-9]{8}-[0-9]{6}-[0-9a-f]{4}", "SNAPSHOT"),
    (r"[0-9]{8}-[0-9]{6}[-.][0-9a-f]{6,8}", "ID"),
    (r"[0-9-]{10} [0-9:]{8}", "TIME"),
    (r"\b[0-9a-f]{12}-[0-9]\b", "FINGERPRINT"),
    (r"pid [0-9]+( -> [0-9]+)?", "pid N"),
    (r"in [0-9]+\.[0-9]s", "in Ns"),
];

impl Sandbox {
    /// Runs command lines as a user would type them in a shell, and returns the transcript.
    /// Ids, times and temporary paths are replaced by placeholders.
    pub fn transcript(&self, lines: &[&str]) -> String {
        let steps: Vec<_> =
            lines.iter().map(|line| format!("$ {line}\n{}", self.try_sh(line))).collect();
        let mut text = steps.join("\n").replace(self.home.to_str().unwrap(), "~").into_bytes();
        for (pattern, placeholder) in PLACEHOLDERS {
            let pattern = RegexBuilder::new(pattern).unicode(false).build().unwrap();
            text = pattern.replace_all(&text, placeholder.as_bytes()).into_owned();
        }
        String::from_utf8(text).unwrap()
    }
}
