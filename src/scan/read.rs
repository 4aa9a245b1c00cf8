//! `Detector::read`, through which every scan reads a file. It follows a Git LFS pointer, and
//! chooses between scanning the bytes as they are and unpacking them.

use std::io::{self, ErrorKind, Read};

use super::archive::{self, Packing, Unopened};
use super::detect::{Detector, WINDOW_SIZE};
use super::finding::{Contents, Skipped};
use crate::fs;
use crate::git::LfsPointer;

impl Detector {
    /// Finds the secrets in `source`, with the rules for `path`. The caller passes `buffer` only so
    /// that its memory is reused between files.
    ///
    /// This fails only if `source` fails. Content that cannot be opened is named in the result.
    pub fn read(
        &self,
        path: &str,
        mut source: impl Read,
        buffer: &mut Vec<u8>,
    ) -> io::Result<Contents> {
        read_first_window(&mut source, buffer)?;
        let Some(pointer) = LfsPointer::parse(buffer).filter(|pointer| pointer.size > 0) else {
            return self.read_rest(path, source, buffer);
        };
        // A pointer may have more lines than Git LFS writes.
        let in_pointer = self.read_whole(path, buffer);
        let mut contents = self.read_lfs_object(path, &pointer, buffer).unwrap_or_else(|cause| {
            let skipped = match cause.kind() {
                // This is no error, because a clone has only the objects that it has checked out.
                ErrorKind::NotFound => Skipped::unopened(path, NOT_DOWNLOADED),
                _ => {
                    Skipped::unreadable(path, format!("its Git LFS object is unreadable: {cause}"))
                }
            };
            Contents { occurrences: Vec::new(), skipped: vec![skipped] }
        });
        contents.occurrences.extend(in_pointer);
        Ok(contents)
    }

    /// Scans a file whose first window is in `buffer`.
    fn read_rest(
        &self,
        path: &str,
        mut rest: impl Read,
        buffer: &mut Vec<u8>,
    ) -> io::Result<Contents> {
        let mut contents = Contents::default();
        let packing = Packing::of(buffer).or_else(|| Packing::after_prefix(path, buffer));
        if let Some(packing) = packing {
            return archive::scan(self, path, packing, buffer, &mut rest);
        }
        self.read_text(path, rest, buffer, &mut |found| contents.occurrences.push(found))?;
        if archive::ends_like_zip(buffer) {
            contents.skipped.push(Skipped::unopened(path, Unopened::LongPrefix));
        }
        Ok(contents)
    }

    fn read_lfs_object(
        &self,
        path: &str,
        pointer: &LfsPointer,
        buffer: &mut Vec<u8>,
    ) -> io::Result<Contents> {
        let store = self.options.lfs_store.as_ref().ok_or(ErrorKind::NotFound)?;
        let file =
            store.object_path(pointer).map_err(|cause| io::Error::other(cause.to_string()))?;
        if file.metadata()?.len() != pointer.size {
            return Err(io::Error::other("it has the wrong size; check it with `git lfs fsck`"));
        }
        let mut object = fs::open_regular(&file)?;
        read_first_window(&mut object, buffer)?;
        self.read_rest(path, object, buffer)
    }
}

const NOT_DOWNLOADED: &str = "its Git LFS object is not downloaded; run `git lfs fetch`, with \
    `--all` for the versions in other commits";

fn read_first_window(source: &mut impl Read, buffer: &mut Vec<u8>) -> io::Result<()> {
    buffer.clear();
    // With enough capacity, a small file is read in a single call.
    buffer.reserve(WINDOW_SIZE);
    source.take(WINDOW_SIZE as u64).read_to_end(buffer).map(drop)
}
