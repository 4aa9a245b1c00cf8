//! Guesses whether one variable name is a typo for another.

/// Whether `typed` is probably a typo for `intended`. Names that differ only in their digits, such
/// as `DB_1` and `DB_2`, are not typos. Nor are names that differ in two letters, such as
/// `GITHUB_TOKEN` and `GITLAB_TOKEN`.
pub fn is_likely_typo(typed: &str, intended: &str) -> bool {
    if typed == intended {
        return false;
    }
    if typed.eq_ignore_ascii_case(intended) {
        return true;
    }
    if intended.len() <= 3 || typed.len().abs_diff(intended.len()) > 2 {
        return false;
    }
    strsim::osa_distance(&without_digits(typed), &without_digits(intended)) == 1
}

fn without_digits(name: &str) -> String {
    name.to_uppercase().replace(|c: char| c.is_ascii_digit(), "")
}
