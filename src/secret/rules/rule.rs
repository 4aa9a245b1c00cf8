//! The definition of a token rule, and the macro for writing a list of rules.

use std::ops::Range;

use super::checks::Confidence;

/// Reads the token that has a keyword at the given position of a text. `None` if there is no token.
pub type Reader = fn(&[u8], usize) -> Option<(Range<usize>, Confidence)>;

/// One kind of token that is recognised by its shape.
pub struct Rule {
    /// Appears in findings, so it must not change after a release.
    pub id: &'static str,
    pub description: &'static str,
    pub description_in_base64: &'static str,
    pub description_in_url: &'static str,
    /// The texts that a match can start with. `[ab]` means `a` or `b`. A keyword with a leading `*`
    /// is inside the match instead of at its start.
    ///
    /// A keyword that is common in source code ends in an outline of what must follow, so that the
    /// pattern is rarely compiled in vain. `{8}` is a run of 8 or more letters and digits, and
    /// `<8>` is a run that may also have `_`, `-` and `.`.
    pub keywords: &'static [&'static str],
    /// A byte regex, anchored at the token's start. The secret is the first group that matched, or
    /// else the whole match.
    pub pattern: &'static str,
    /// A test that a regex cannot express, such as a checksum.
    pub check: fn(&[u8]) -> Confidence,
    /// For a format that a regex cannot follow. It decides the confidence instead of `check`, and
    /// the pattern, which may be empty, can only make the token longer.
    pub reader: Option<Reader>,
    /// Texts in which the rule must find a credible token. `<b62:36>` stands for 36 random base62
    /// characters, so that the source contains no token. A text after `base64:` is encoded.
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
///     pattern if check with reader
///     finds [examples] not [near_misses];
/// ```
///
/// `if check` and `with reader` are optional. Each names a function in `checks.rs`.
macro_rules! rules {
    ($($id:literal $description:literal $keywords:tt $pattern:literal $(if $check:ident)?
        $(with $reader:ident)? finds $examples:tt not $near_misses:tt;)*) => {
        pub const RULES: &[super::rule::Rule] = &[$(super::rule::Rule {
            id: $id,
            description: $description,
            description_in_base64: concat!($description, " in base64"),
            description_in_url: concat!($description, " in URL encoding"),
            keywords: &$keywords,
            pattern: $pattern,
            // The first element is the given check, or the default if the entry has none.
            check: [$(super::checks::$check,)? super::checks::always_credible][0],
            reader: [$(Some(super::checks::$reader as super::rule::Reader),)? None][0],
            #[cfg(test)]
            examples: &$examples,
            #[cfg(test)]
            near_misses: &$near_misses,
        }),*];
    };
}
pub(super) use rules;
