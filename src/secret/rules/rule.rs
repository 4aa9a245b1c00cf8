//! The definition of a token rule, and the macro for writing a list of rules.

use super::checks::Confidence;

/// One kind of token that is recognised by its shape.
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
    /// Texts in which the rule must find a credible token. `<b62:36>` stands for 36 random base62
    /// characters, so that the source contains no token.
    #[cfg(test)]
    pub examples: &'static [&'static str],
    /// Similar texts in which the rule must not find a credible token.
    #[cfg(test)]
    pub near_misses: &'static [&'static str],
}

/// Defines `RULES`. Each entry gives the fields of a `Rule` in this form:
///
/// ```text
/// "id" "description" [keywords]
///     pattern if check
///     finds [examples] not [near_misses];
/// ```
///
/// `if check` is optional. `check` is the name of a function in `checks.rs`.
macro_rules! rules {
    ($($id:literal $description:literal $keywords:tt $pattern:literal $(if $check:ident)?
        finds $examples:tt not $near_misses:tt;)*) => {
        pub const RULES: &[super::rule::Rule] = &[$(super::rule::Rule {
            id: $id,
            description: $description,
            keywords: &$keywords,
            pattern: $pattern,
            // The first element is the given check, or the default if the entry has none.
            check: [$(super::checks::$check,)? super::checks::always_credible][0],
            #[cfg(test)]
            examples: &$examples,
            #[cfg(test)]
            near_misses: &$near_misses,
        }),*];
    };
}
pub(super) use rules;
