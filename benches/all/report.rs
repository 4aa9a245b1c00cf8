//! Formats the result of comparing a measurement with its target.

/// For example `100 ms: met`.
pub fn verdict(target: &str, met: bool) -> String {
    format!("{target}: {}", if met { "met" } else { "MISSED" })
}
