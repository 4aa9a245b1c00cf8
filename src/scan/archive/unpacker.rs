//! Walks through an archive and the archives inside it, and passes each member to the detector.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Cursor, Read};
use std::sync::Arc;

use super::gzip::Gunzip;
use super::limits::{MAX_DEPTH, Metered, Origin, Usage};
use super::lookahead::Lookahead;
use super::packing::{Packing, ends_like_zip};
use super::part::Part;
use super::tar_members::read_tar;
use super::unopened::Unopened;
use super::zip_members::read_zip;
use crate::scan::detect::{Detector, Occurrence, WINDOW_SIZE};
use crate::scan::finding::{Contents, MEMBER_SEPARATOR, Skipped, location};
use crate::value::Content;

/// This much of a member is read to recognise its format. Each level of archives keeps its own.
const START_SIZE: u64 = 4 << 10;
/// A zip archive with a prefix keeps a whole window, so only the outer levels may have one.
const MAX_DEPTH_WITH_PREFIX: usize = 2;
/// This many members of a file are named for each reason. One more entry stands for the rest.
const MAX_NAMED_MEMBERS: usize = 100;
const MAX_NAME_LENGTH: usize = 1024;

/// Scans the archive at `path`, whose first bytes are in `start`. Fails only if `rest` fails.
pub fn scan(
    detector: &Detector,
    path: &str,
    packing: Packing,
    start: &[u8],
    rest: &mut dyn Read,
) -> io::Result<Contents> {
    let usage = &Usage::default();
    let mut unpacker = Unpacker {
        detector,
        path,
        usage,
        buffer: Vec::new(),
        contents: Contents::default(),
        reason_for_whole_file: None,
        skipped_by_reason: BTreeMap::new(),
        secrets_outside_members: BTreeSet::new(),
    };
    let mut source = start.chain(rest);
    let mut source = Metered::new(&mut source, Origin::File, usage);
    unpacker.unpack(&Place::default(), packing, &mut source)?;
    let mut contents = unpacker.contents;
    let reason = usage.exceeded().or(unpacker.reason_for_whole_file);
    contents.skipped.extend(reason.map(|reason| Skipped::unopened(path, reason)));
    source.error.map_or(Ok(contents), Err)
}

/// The file itself, or a member at any depth.
#[derive(Clone, Default)]
struct Place {
    /// Such as `lib/a.jar!/b.yml`. `None` for the file itself.
    member: Option<Arc<str>>,
    depth: usize,
}

impl Place {
    fn child(&self, name: &[u8]) -> Self {
        // A name is not shortened, because the part of a secret that remains would not be masked.
        let name = if name.len() > MAX_NAME_LENGTH { b"(a very long name)" } else { name };
        let name = String::from_utf8_lossy(name).replace('\\', "/");
        let name = name.trim_start_matches("./").trim_start_matches('/');
        let member = match &self.member {
            Some(outer) => location(outer, Some(name)).into(),
            None => name.into(),
        };
        Self { member: Some(member), depth: self.depth + 1 }
    }
}

struct Unpacker<'a> {
    detector: &'a Detector,
    path: &'a str,
    usage: &'a Usage,
    /// The window of the member that is being scanned.
    buffer: Vec<u8>,
    contents: Contents,
    /// Both levels of a `.tar.gz` notice the same damage, but the file is named once.
    reason_for_whole_file: Option<Unopened>,
    skipped_by_reason: BTreeMap<String, usize>,
    /// A directory's name is repeated for each member in it, but is reported only once.
    secrets_outside_members: BTreeSet<Content>,
}

impl Unpacker<'_> {
    fn unpack(&mut self, place: &Place, packing: Packing, source: &mut dyn Read) -> io::Result<()> {
        let mut input = Lookahead::new(source);
        let damaged_if_failed = |result: io::Result<()>| result.err().map(|_| Unopened::Damaged);
        let obstacle = match packing {
            Packing::Unsupported(format) => Some(Unopened::Unsupported(format)),
            _ if place.depth >= MAX_DEPTH => Some(Unopened::TooDeep),
            Packing::Zip => damaged_if_failed(read_zip(&mut input, &mut |it| self.part(place, it))),
            Packing::Tar => damaged_if_failed(read_tar(&mut input, &mut |it| self.part(place, it))),
            Packing::Gzip => damaged_if_failed(self.gunzip(place, &mut input)),
        };
        if let Some(reason) = obstacle {
            self.name_unopened(place, reason);
        }
        // Bytes that could not be unpacked may still show a secret as they are.
        self.scan_other(place, &mut input)
    }

    fn gunzip(&mut self, place: &Place, input: &mut Lookahead) -> io::Result<()> {
        let mut content = Gunzip::new(input);
        let name = content.unpacked_name(place.member.as_deref().unwrap_or(self.path));
        // A member of `a.tar.gz` is shown as `a.tar.gz!/b`, without `a.tar` between them.
        let as_archive = Place { depth: place.depth + 1, ..place.clone() };
        let result =
            self.scan_content(&place.child(&name), &as_archive, &mut content, Origin::Unpacked);
        self.scan_other(place, &mut content.metadata.as_slice())?;
        result
    }

    fn part(&mut self, archive: &Place, part: Part) {
        let (place, result) = match part {
            Part::Member { name, content, origin } => {
                self.usage.add_member();
                let place = archive.child(name);
                let result = self.scan_content(&place, &place, content, origin);
                (place, result)
            }
            Part::Unopened { name, reason } => {
                return self.name_unopened(&archive.child(name), reason);
            }
            Part::Other(bytes) => (archive.clone(), self.scan_other(archive, bytes)),
        };
        if result.is_err() {
            self.name_unopened(&place, Unopened::Damaged);
        }
    }

    /// Scans `content` at `place`, or at `as_archive` if it is an archive. Reads it to its end.
    fn scan_content(
        &mut self,
        place: &Place,
        as_archive: &Place,
        content: &mut dyn Read,
        origin: Origin,
    ) -> io::Result<()> {
        let mut content = Metered::new(content, origin, self.usage);
        self.buffer.clear();
        content.by_ref().take(START_SIZE).read_to_end(&mut self.buffer)?;
        let mut packing = Packing::of(&self.buffer);
        if self.buffer.is_empty() {
            // A directory, a link or an empty file.
        } else if self.is_allowed(if packing.is_some() { as_archive } else { place }) {
            self.name_skipped(place, Skipped::by_settings(self.path));
        } else {
            let path = self.path_for_rules(place);
            if packing.is_none() {
                let missing = WINDOW_SIZE - self.buffer.len();
                content.by_ref().take(missing as u64).read_to_end(&mut self.buffer)?;
                if place.depth <= MAX_DEPTH_WITH_PREFIX {
                    packing = Packing::after_prefix(&path, &self.buffer);
                }
            }
            if let Some(packing) = packing {
                let start = Cursor::new(self.buffer.clone());
                self.unpack(as_archive, packing, &mut start.chain(&mut content))?;
            } else {
                self.scan_text(place, &path, &mut content, false)?;
                if ends_like_zip(&self.buffer) {
                    self.name_unopened(place, Unopened::LongPrefix);
                }
            }
        }
        io::copy(&mut content, &mut io::sink())?;
        content.error.map_or(Ok(()), Err)
    }

    /// Scans bytes of the archive at `place` that are not the content of a member.
    fn scan_other(&mut self, place: &Place, bytes: &mut dyn Read) -> io::Result<()> {
        self.buffer.clear();
        if bytes.take(WINDOW_SIZE as u64).read_to_end(&mut self.buffer)? == 0 {
            return Ok(());
        }
        self.scan_text(place, &self.path_for_rules(place), bytes, true)
    }

    /// Scans the first window, which is in the buffer, and then `rest`.
    fn scan_text(
        &mut self,
        place: &Place,
        path: &str,
        rest: &mut dyn Read,
        is_outside_members: bool,
    ) -> io::Result<()> {
        let Self { usage, contents, secrets_outside_members: seen, .. } = self;
        self.detector.read_text(path, rest, &mut self.buffer, &mut |occurrence| {
            if usage.exceeded() == Some(Unopened::TooManySecrets)
                || is_outside_members && !seen.insert(occurrence.secret.clone())
            {
                return;
            }
            // Besides these two, an occurrence has a few short texts.
            let name_length = place.member.as_deref().map_or(0, str::len);
            usage.add_secret(occurrence.secret.expose().len() + name_length + 350);
            contents.occurrences.push(Occurrence { member: place.member.clone(), ..occurrence });
        })
    }

    /// The path of a member if each archive were a directory. So `.env` in an archive is config,
    /// and each member of an archive under `tests/` is a sample.
    fn path_for_rules(&self, place: &Place) -> String {
        location(self.path, place.member.as_deref()).replace(MEMBER_SEPARATOR, "/")
    }

    /// A pattern may name a member as a finding shows it, or as a file in a directory.
    fn is_allowed(&self, place: &Place) -> bool {
        let patterns = &self.detector.options.allow_paths;
        !patterns.is_empty()
            && (patterns.is_match(location(self.path, place.member.as_deref()))
                || patterns.is_match(self.path_for_rules(place)))
    }

    fn name_unopened(&mut self, place: &Place, reason: Unopened) {
        // After a limit every reader ends early, which is no damage.
        if self.usage.exceeded().is_some() {
            return;
        }
        if place.member.is_none() {
            self.reason_for_whole_file = Some(reason);
        } else if self.is_allowed(place) {
            self.name_skipped(place, Skipped::by_settings(self.path));
        } else {
            self.name_skipped(place, Skipped::unopened(self.path, reason));
        }
    }

    fn name_skipped(&mut self, place: &Place, mut skipped: Skipped) {
        let count = self.skipped_by_reason.entry(skipped.reason.clone()).or_default();
        *count += 1;
        skipped.member = match count.checked_sub(MAX_NAMED_MEMBERS + 1) {
            None => place.member.as_deref().map(str::to_owned),
            Some(0) => Some("(more members)".into()),
            Some(_) => return,
        };
        self.contents.skipped.push(skipped);
    }
}
