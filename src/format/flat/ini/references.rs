//! Finds the references to other keys in a raw value, as Python's `configparser` does.

use std::ops::Range;

use super::dialect::{Interpolation, percent_reference};

/// `%(name)s`, `${name}` or `${section:name}`.
pub struct Reference<'a> {
    /// The mode in which Python expands it.
    pub interpolation: Interpolation,
    pub section: Option<&'a str>,
    pub name: Range<usize>,
}

/// The references in `raw`, in order. `%%` and `$$` start none.
pub fn references_in(raw: &str) -> Vec<Reference<'_>> {
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(offset) = raw[at..].find(['%', '$']) {
        at += offset;
        let (rest, start) = (&raw[at..], at + 2);
        if rest.starts_with("%%") || rest.starts_with("$$") {
            at += 1;
        } else if let Some((name, _)) = percent_reference(rest) {
            let name = start..start + name.len();
            found.push(Reference { interpolation: Interpolation::Basic, section: None, name });
        } else if let Some(inside) = rest.strip_prefix("${")
            && let Some(length) = inside.find(['}', '$', '%'])
            && inside[length..].starts_with('}')
        {
            let section = inside[..length].split_once(':').map(|(section, _)| section);
            let name = start + section.map_or(0, |it| it.len() + 1)..start + length;
            found.push(Reference { interpolation: Interpolation::Extended, section, name });
        }
        at += 1;
    }
    found
}
