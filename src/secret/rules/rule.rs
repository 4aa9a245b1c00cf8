//! The definition of a token rule, and the macro for writing a list of rules.

use super::checks::Confidence;

pub struct Rule {
    /// Appears in findings, so it must not change after a release.
    pub id: &'static str,
    pub description: &'static str,
    /// The texts that a match can start with. `[ab]` means `a` or `b`. A keyword with a leading `*`
    /// is inside the match instead of at its start.
    pub keywords: &'static [&'static str],
    /// A byte regex, anchored at the token's start. The secret is the first group that matched, or
    /// else the whole match.
    pub pattern: &'static str,
    /// A test that a regex cannot express, such as a checksum.
    pub check: fn(&[u8]) -> Confidence,
    /// Texts in which the rule must find a credible token, then texts in which it must not.
    /// `<b62:36>` means 36 random characters of that alphabet, so that the source contains no
    /// token.
    #[cfg(test)]
    pub examples: (&'static [&'static str], &'static [&'static str]),
}

/// Defines `RULES`. Each entry has the form `"id" "description" [keywords] pattern if check finds
/// [examples] not [examples];`, where `if check` is optional and names a function in checks.rs.
macro_rules! rules {
    ($($id:literal $description:literal $keywords:tt $pattern:literal $(if $check:ident)?
        finds $yes:tt not $no:tt;)*) => {
        pub const RULES: &[super::rule::Rule] = &[$(super::rule::Rule {
            id: $id,
            description: $description,
            keywords: &$keywords,
            pattern: $pattern,
            check: [$(super::checks::$check,)? super::checks::always_credible][0],
            #[cfg(test)]
            examples: (&$yes, &$no),
        }),*];
    };
}
pub(super) use rules;
