//! Reads a gzip file, which may consist of several compressed parts.

use std::io::{self, ErrorKind, Read};

use flate2::bufread::GzDecoder;

use super::lookahead::Lookahead;

/// The most bytes of names, comments and extra fields in all parts together.
const MAX_METADATA_SIZE: usize = 32 << 20;

pub fn is_gzip(start: &[u8]) -> bool {
    start.starts_with(&[0x1f, 0x8b, 8])
}

/// Unlike `MultiGzDecoder`, this leaves the bytes after the last part in the input. They are often
/// padding, which is no damage, and they must still be scanned.
pub struct Gunzip<'a, 'source> {
    /// `None` after the last part.
    part: Option<GzDecoder<&'a mut Lookahead<'source>>>,
    /// The names, comments and extra fields of the parts so far, each followed by a zero byte.
    pub metadata: Vec<u8>,
}

impl<'a, 'source> Gunzip<'a, 'source> {
    pub fn new(input: &'a mut Lookahead<'source>) -> Self {
        let mut gunzip = Self { part: None, metadata: Vec::new() };
        gunzip.start_part(input);
        gunzip
    }

    fn start_part(&mut self, input: &'a mut Lookahead<'source>) {
        let part = self.part.insert(GzDecoder::new(input));
        let Some(header) = part.header() else { return };
        // An extra field starts with its id and length, which must not run into its text.
        let extra = header.extra().and_then(|extra| extra.get(4..));
        for field in [header.filename(), header.comment(), extra].into_iter().flatten() {
            self.metadata.extend(field.iter().chain(&[0]));
        }
    }

    /// The name of the unpacked file, for a gzip file at `path`. The name in the header may be that
    /// of a temporary file, so it counts only if `path` does not say what kind of file this is.
    pub fn unpacked_name(&self, path: &str) -> Vec<u8> {
        let name = path.rsplit('/').next().unwrap_or(path);
        let stem = name.strip_suffix(".gz").unwrap_or(name);
        match self.part.as_ref().and_then(|part| part.header()?.filename()) {
            Some(original) if stem == name || !stem.contains('.') => original.to_vec(),
            _ => stem.into(),
        }
    }
}

impl Read for Gunzip<'_, '_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(part) = &mut self.part {
            let count = part.read(out)?;
            if count > 0 || out.is_empty() {
                return Ok(count);
            }
            if let Some(input) = self.part.take().map(GzDecoder::into_inner)
                && is_gzip(input.peek(3)?)
            {
                if self.metadata.len() > MAX_METADATA_SIZE {
                    return Err(ErrorKind::InvalidData.into());
                }
                self.start_part(input);
            }
        }
        Ok(0)
    }
}
