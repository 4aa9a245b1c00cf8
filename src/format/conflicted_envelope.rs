//! Reads an encrypted file that has git's conflict markers as its two sides, and settles its keys,
//! without decrypting anything.
//!
//! One of git's hunks can hold several rows and parts of rows' titles, so the hunks are not edited.
//! The sides are compared by name, and the file is written again with one hunk for each name.

use std::collections::{BTreeMap, BTreeSet};

use super::conflict_markers::{ConflictSides, marker_of};
use super::conflict_markers::{MIN_MARKER_SIZE, with_markers};
use super::encoding::{Encoding, decode, line_ending_of, line_ranges};
use super::envelope::{Envelope, Row, RowChanges, SHORT_KEY_ID_LENGTH, Section};
use crate::error::Result;
use crate::fs::TreePath;
use crate::value::Content;

/// One side of a conflict, as git names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Ours,
    Theirs,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Ours, Self::Theirs];
}

/// An encrypted file with conflict markers. Each array is indexed by `Side`.
pub struct ConflictedEnvelope {
    pub sides: [Envelope; 2],
    /// The keys on which the sides differ, or that were encrypted with another data key.
    pub keys: BTreeSet<String>,
    /// The readers on which the sides differ.
    pub readers: BTreeSet<String>,
    /// The lines of the file, with their line endings.
    lines: Vec<String>,
    /// For each line of the file, whether it belongs to the side.
    is_on_side: [Vec<bool>; 2],
    /// The position of each name in the side's `values`.
    positions: [BTreeMap<String, usize>; 2],
    encoding: Encoding,
}

/// Whether a line of `content` is a conflict marker, even if the other markers are missing.
pub fn has_conflict_marker(content: &Content) -> bool {
    decode(content.expose())
        .is_some_and(|(text, _)| line_ranges(&text).any(|line| marker_of(&text[line]).is_some()))
}

impl ConflictedEnvelope {
    /// Returns `None` if the file has no complete conflict, or if a side is not git env's.
    pub fn parse(path: &TreePath, content: &Content) -> Result<Option<Self>> {
        // Every command asks this about every encrypted file, and nearly none has this byte.
        if memchr::memchr(b'<', content.expose()).is_none() {
            return Ok(None);
        }
        let Some((text, encoding)) = decode(content.expose()) else { return Ok(None) };
        let Some(split) = ConflictSides::of(&text) else { return Ok(None) };
        let parse = |text: &str| Envelope::parse(path, &Content::new(text));
        let (Some(ours), Some(theirs)) = (parse(&split.ours)?, parse(&split.theirs)?) else {
            return Ok(None);
        };
        let sides = [ours, theirs];
        let positions = sides
            .each_ref()
            .map(|side| side.values.iter().map(|row| row.name.clone()).zip(0..).collect());
        let mut file = Self {
            readers: differing_readers(&sides),
            keys: BTreeSet::new(),
            lines: line_ranges(&text).map(|line| text[line].to_owned()).collect(),
            is_on_side: split.is_on_side,
            sides,
            positions,
            encoding,
        };
        let is_in_conflict = |row: &&Row| {
            let [ours, theirs] = Side::BOTH.map(|side| file.data(side, &row.name));
            ours != theirs || !file.has_current_key(&row.data)
        };
        let rows = file.sides.iter().flat_map(|side| &side.values);
        file.keys = rows.filter(is_in_conflict).map(|row| row.name.clone()).collect();
        Ok(Some(file))
    }

    pub fn path(&self) -> &TreePath {
        &self.sides[0].path
    }

    /// Whether the sides name different data keys. No row of one side then fits into the other.
    pub fn names_two_keys(&self) -> bool {
        self.sides[0].key.name != self.sides[1].key.name
    }

    /// Whether the ciphertext `data` was encrypted with the data key that the file names.
    pub fn has_current_key(&self, data: &str) -> bool {
        data.starts_with(&self.sides[0].key.name[..SHORT_KEY_ID_LENGTH])
    }

    /// Whether one side was written under another data key than the other side.
    pub fn mixes_keys(&self) -> bool {
        let mut rows = self.sides.iter().flat_map(|side| &side.values);
        self.names_two_keys() || rows.any(|row| !self.has_current_key(&row.data))
    }

    pub fn row(&self, side: Side, name: &str) -> Option<&Row> {
        let position = self.positions[side as usize].get(name)?;
        Some(&self.sides[side as usize].values[*position])
    }

    /// The ciphertext of `name` on one side.
    pub fn data(&self, side: Side, name: &str) -> Option<&str> {
        self.row(side, name).map(|row| row.data.as_str())
    }

    /// One side as a file without markers, in which every row keeps its line number. It leaves out
    /// the values that its data key cannot decrypt. It has the readers in conflict of both sides,
    /// because each of them has the same data key.
    pub fn side_content(&self, side: Side) -> Content {
        let own = &self.sides[side as usize];
        let mut is_kept = self.is_on_side[side as usize].clone();
        let short_id = &own.key.name[..SHORT_KEY_ID_LENGTH];
        for row in own.values.iter().filter(|row| !row.data.starts_with(short_id)) {
            is_kept[row.line - 1] = false;
        }
        if !self.names_two_keys() {
            let rows = self.sides.iter().flat_map(|side| &side.readers);
            for row in rows.filter(|row| self.readers.contains(&row.name)) {
                is_kept[row.line - 1] = true;
            }
        }
        let lines = self.lines.iter().zip(is_kept);
        Content::new(String::from_iter(
            lines.flat_map(|(line, is_kept)| {
                [if is_kept { without_ending(line) } else { "" }, "\n"]
            }),
        ))
    }

    /// The file with `changes` made on both sides. Every other conflict stays. Both sides must
    /// have one data key.
    pub fn edited(&self, changes: &RowChanges) -> Result<Content> {
        let [ours, theirs] = &self.sides;
        let open_keys: BTreeSet<_> =
            self.keys.iter().filter(|name| !changes.contains_key(*name)).collect();

        // Each name in conflict first gets one row, which says where its hunk belongs.
        let mut values = changes.clone();
        for name in &open_keys {
            let data = Side::BOTH.iter().find_map(|side| self.data(*side, name));
            values.insert(name.to_string(), data.map(String::from));
        }
        let readers = self.readers.iter().map(|name| (name.clone(), Some("-".into()))).collect();
        let mut merged = self.reparse(&Content::new(self.our_lines_with_their_comments()))?;
        let known: BTreeSet<_> = ours.vouches.iter().map(|row| (&row.name, &row.data)).collect();
        let vouches = theirs.vouches.iter().filter(|row| !known.contains(&(&row.name, &row.data)));
        let vouches: Vec<_> = vouches.map(|row| (row.name.clone(), row.data.clone())).collect();
        if !vouches.is_empty() {
            merged = self.reparse(&merged.with_vouches(&vouches)?)?;
        }
        let content = merged.edited(&ours.key.name, &readers, &values)?;
        let merged = self.reparse(&content)?;

        let mut hunks = BTreeMap::new();
        for row in merged.values.iter().filter(|row| open_keys.contains(&row.name)) {
            hunks
                .insert(row.line, Side::BOTH.map(|side| Vec::from_iter(self.row(side, &row.name))));
        }
        for row in merged.readers.iter().filter(|row| self.readers.contains(&row.name)) {
            let has_name = |other: &&Row| other.name == row.name;
            let rows = self.sides.each_ref().map(|it| it.readers.iter().filter(has_name).collect());
            hunks.insert(row.line, rows);
        }
        let text = self.with_hunks(&String::from_utf8_lossy(content.expose()), &hunks);
        Ok(Content::new(self.encoding.encode(&text).unwrap_or_else(|| text.into_bytes())))
    }

    fn reparse(&self, content: &Content) -> Result<Envelope> {
        let envelope = Envelope::parse(self.path(), content)?;
        Ok(envelope.expect("the content has the line that names the data key"))
    }

    /// Our side, without the titles of rows that it lacks, and with the comments that only their
    /// side has.
    fn our_lines_with_their_comments(&self) -> String {
        let [is_ours, is_theirs] = &self.is_on_side;
        let titles = |side: &Envelope| -> BTreeSet<String> {
            let values = side.values.iter().map(|row| Section::Values.title(&row.name));
            values.chain(side.readers.iter().map(|row| Section::Readers.title(&row.name))).collect()
        };
        let [our_titles, their_titles] = self.sides.each_ref().map(titles);
        let our_lines: BTreeSet<_> =
            self.lines.iter().zip(is_ours).filter(|it| *it.1).map(|it| it.0.trim()).collect();
        let mut kept: Vec<&str> = Vec::new();
        let mut follows_removed_title = false;
        for (index, line) in self.lines.iter().enumerate() {
            let body = line.trim();
            if is_ours[index] {
                let is_unused_title = their_titles.contains(body) && !our_titles.contains(body);
                let is_unused_blank = follows_removed_title && body.is_empty();
                if !is_unused_title && !is_unused_blank {
                    kept.push(line);
                }
                follows_removed_title = is_unused_title;
            } else if is_theirs[index]
                && body.starts_with('#')
                && !body.starts_with("#:")
                && !their_titles.contains(body)
                && !our_lines.contains(body)
            {
                // The comment goes above the last row and its title, and never between the two.
                let start = kept.iter().rposition(|line| line.trim().is_empty());
                kept.insert(start.map_or(kept.len(), |blank| blank + 1), line);
            }
        }
        kept.concat()
    }

    /// `text` with each line that `hunks` names replaced by the rows of both sides.
    fn with_hunks(&self, text: &str, hunks: &BTreeMap<usize, [Vec<&Row>; 2]>) -> String {
        let newline = line_ending_of(text);
        let mut result = String::new();
        for (range, number) in line_ranges(text).zip(1..) {
            let Some([ours, theirs]) = hunks.get(&number) else {
                result += &text[range];
                continue;
            };
            let line_of = |row: &&Row| without_ending(&self.lines[row.line - 1]);
            let [ours, theirs] =
                [ours, theirs].map(|rows| Vec::from_iter(rows.iter().map(line_of)).join(newline));
            result += &with_markers([&ours, &theirs], MIN_MARKER_SIZE, newline);
        }
        result
    }
}

fn without_ending(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}

/// Two access lines for one person never have the same bytes. They mean the same if they have the
/// same public key, and if their last fields name the same data key.
fn differing_readers(sides: &[Envelope; 2]) -> BTreeSet<String> {
    let [ours, theirs] = sides.each_ref().map(|side| {
        BTreeSet::from_iter(side.readers.iter().map(|row| {
            let mut fields = row.data.split(' ');
            let public_key = fields.next();
            (&row.name, public_key, fields.next_back().and_then(|seal| seal.split(':').next()))
        }))
    });
    ours.symmetric_difference(&theirs).map(|(name, ..)| name.to_string()).collect()
}
