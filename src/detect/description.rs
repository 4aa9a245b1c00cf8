//! Picks the description of a key from the comment lines above it, without section banners and
//! without the comments of other keys.

use super::pattern::Pattern;

/// The key of an assignment that is commented out, such as `# PORT=3000`.
pub fn commented_key(comment: &str) -> Option<&str> {
    static ASSIGNMENT: Pattern = Pattern::new(r"\A[#\s]+(?:export\s+)?([A-Za-z_][\w.]*)=");
    ASSIGNMENT.capture(comment)
}

/// Joins the lines of a block of `comments` that follow its last banner or commented-out key.
pub fn description_in(comments: &[&str]) -> Option<String> {
    let last_break = comments.iter().rposition(|it| is_banner(it) || commented_key(it).is_some());
    let start = match last_break {
        // A line of dashes that opens the block is followed by the section's title.
        Some(0) if !comments[0].contains(char::is_alphanumeric) => 2,
        Some(index) => index + 1,
        None => 0,
    };
    let lines = comments.get(start..)?.iter().map(|line| words_of(line));
    let lines: Vec<_> = lines.filter(|line| !line.is_empty() && !line.starts_with('@')).collect();
    (!lines.is_empty()).then(|| lines.join(" "))
}

fn words_of(comment: &str) -> &str {
    comment.trim().trim_start_matches('#').trim()
}

/// Whether a comment is a decoration or a title, such as `# ----`, `## Mail` or `# [[AUTH]]`.
fn is_banner(comment: &str) -> bool {
    let words = words_of(comment);
    let is_decoration = |it: char| "#-=*~_+<>/—–─━═".contains(it);
    let is_decorated = words.chars().take(2).filter(|it| is_decoration(*it)).count() == 2
        || words.ends_with(['#', '=', '*', '─'])
        || words.ends_with("--");
    let is_in_capitals = words.contains(char::is_uppercase) && !words.contains(char::is_lowercase);
    comment.trim_start().starts_with("##")
        || is_decorated
        || is_in_capitals
        || (words.starts_with('[') && words.ends_with(']'))
}

#[cfg(test)]
mod tests {
    use super::description_in;

    #[test]
    fn banners_and_other_keys_are_not_descriptions() {
        for (block, expected) in [
            ("# [[AUTH]]", None),
            ("### Database ###", None),
            ("# DATABASE", None),
            ("# --- Mail ---", None),
            ("# ----\n# Mail", None),
            ("# Mail\n# ----", None),
            ("# ====\n# Mail\n# ====\n# The sender", Some("The sender")),
            ("# [[AUTH]]\n# Signs the\n# sessions\n# @see there", Some("Signs the sessions")),
            ("# The old host\n# HOST=a", None),
        ] {
            let lines: Vec<_> = block.lines().collect();
            assert_eq!(description_in(&lines).as_deref(), expected, "{block}");
        }
    }
}
