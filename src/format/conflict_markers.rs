//! Reads and writes git's conflict markers.

use super::encoding::line_ranges;

/// The shortest run of one character that git uses as a marker.
pub const MIN_MARKER_SIZE: usize = 7;

/// The versions of a text in which every conflict is settled for the same side.
///
/// Markers, and the lines that belong to the other side or to the common ancestor, are replaced by
/// empty lines. Each line therefore has the number that it has in the file.
pub struct ConflictSides {
    pub ours: String,
    pub theirs: String,
    /// For each line of the text, whether it belongs to our side, and to their side.
    pub is_on_side: [Vec<bool>; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Common,
    Ours,
    Ancestor,
    Theirs,
}

impl ConflictSides {
    /// Returns `None` if `text` has no conflict, or if its markers are incomplete or out of order.
    pub fn of(text: &str) -> Option<Self> {
        let mut sides =
            Self { ours: String::new(), theirs: String::new(), is_on_side: Default::default() };
        let mut part = Part::Common;
        let mut marker_size = None;
        for range in line_ranges(text) {
            let line = &text[range];
            // The common ancestor can hold a conflict of its own, which has longer markers.
            let marker = marker_of(line)
                .filter(|(_, size)| part != Part::Ancestor || Some(*size) == marker_size);
            if let Some((character, size)) = marker {
                marker_size = Some(size);
                part = match (part, character) {
                    (Part::Common, '<') => Part::Ours,
                    (Part::Ours, '|') => Part::Ancestor,
                    (Part::Ours | Part::Ancestor, '=') => Part::Theirs,
                    (Part::Theirs, '>') => Part::Common,
                    _ => return None,
                };
            }
            let empty_line = &line[line.trim_end_matches(['\r', '\n']).len()..];
            let [is_ours, is_theirs] = &mut sides.is_on_side;
            for (side, is_on_side, own_part) in [
                (&mut sides.ours, is_ours, Part::Ours),
                (&mut sides.theirs, is_theirs, Part::Theirs),
            ] {
                let is_kept = marker.is_none() && (part == Part::Common || part == own_part);
                side.push_str(if is_kept { line } else { empty_line });
                is_on_side.push(is_kept);
            }
        }
        (marker_size.is_some() && part == Part::Common).then_some(sides)
    }
}

/// The character and the length of the conflict marker that `line` starts with.
pub fn marker_of(line: &str) -> Option<(char, usize)> {
    let character = line.chars().next().filter(|first| "<|=>".contains(*first))?;
    let size = line.len() - line.trim_start_matches(character).len();
    (size >= MIN_MARKER_SIZE).then_some((character, size))
}

/// The text of one conflict between our lines and their lines.
pub fn with_markers([ours, theirs]: [&str; 2], marker_size: usize, newline: &str) -> String {
    let marker = |character: &str| character.repeat(marker_size.max(MIN_MARKER_SIZE));
    let start = format!("{} ours", marker("<"));
    let end = format!("{} theirs", marker(">"));
    let parts = [&start, ours, &marker("="), theirs, &end];
    let parts = parts.into_iter().filter(|part| !part.is_empty());
    parts.flat_map(|part| [part, if part.ends_with('\n') { "" } else { newline }]).collect()
}
