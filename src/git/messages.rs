//! Reads the messages of commits and annotated tags.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader};

use super::Repo;
use super::command::{finish, run, spawn_error, start_piped};
use crate::error::Result;

/// The signature of a tag follows its message, and starts with one of these lines.
const SIGNATURE_STARTS: [&[u8]; 4] = [
    b"\n-----BEGIN PGP SIGNATURE-----",
    b"\n-----BEGIN PGP MESSAGE-----",
    b"\n-----BEGIN SSH SIGNATURE-----",
    b"\n-----BEGIN SIGNED MESSAGE-----",
];

/// An annotated tag.
pub struct Tag {
    pub name: String,
    /// The message without its signature.
    pub message: Vec<u8>,
    /// The id of the object that the tag points to, if that is another tag.
    inner_tag: Option<String>,
}

impl Repo {
    /// Calls `visit` with the id and the message of each commit that `git rev-list` gives for
    /// `revisions`, newest first.
    pub fn for_each_commit_message(
        &self,
        revisions: &[&str],
        mut visit: impl FnMut(&str, &[u8]),
    ) -> Result<()> {
        let mut git = self.history_git();
        git.args(["rev-list", "--encoding=UTF-8", "--no-commit-header", "--format=%H%x00%B%x00"]);
        let mut child = start_piped(git.args(revisions).arg("--"))?;
        let output = child.stdout.take();
        let output = output.ok_or_else(|| spawn_error(io::ErrorKind::BrokenPipe.into()))?;
        let mut fields = BufReader::with_capacity(1 << 16, output).split(0);
        while let Some((id, message)) = fields.next().zip(fields.next()) {
            let id = id.map_err(spawn_error)?;
            visit(String::from_utf8_lossy(&id).trim(), &message.map_err(spawn_error)?);
        }
        finish(child, b"").map(drop)
    }

    /// The annotated tags that `revisions` name and do not exclude, and the tags that those point
    /// to. A tag counts even if its commit is excluded.
    pub fn tags_in(&self, revisions: &[&str]) -> Result<Vec<Tag>> {
        let mut git = self.history_git();
        let listed = run(git.args(["rev-parse", "--revs-only"]).args(revisions).arg("--"), b"")?;
        let listed = String::from_utf8_lossy(&listed);
        let mut seen: BTreeSet<_> =
            listed.lines().filter_map(|line| line.strip_prefix('^')).map(String::from).collect();
        let named: String =
            listed.split_inclusive('\n').filter(|line| !line.starts_with(['^', '-'])).collect();

        let mut git = self.history_git();
        git.args(["cat-file", "--batch-check=%(objecttype) %(objectname)"]);
        let types = run(&mut git, named.as_bytes())?;
        let types = String::from_utf8_lossy(&types);
        let mut ids: Vec<_> =
            types.lines().filter_map(|line| line.strip_prefix("tag ")).map(String::from).collect();

        let mut tags = Vec::new();
        if ids.is_empty() {
            return Ok(tags);
        }
        let mut objects = self.scan_reader(1)?;
        while let Some(id) = ids.pop() {
            if seen.insert(id.clone())
                && let Some(object) = objects.read(&id)?
            {
                let tag = parse_tag(&object.bytes);
                ids.extend(tag.inner_tag.clone());
                tags.push(tag);
            }
        }
        Ok(tags)
    }
}

fn parse_tag(object: &[u8]) -> Tag {
    let header_end = memchr::memmem::find(object, b"\n\n").unwrap_or(object.len());
    let header = String::from_utf8_lossy(&object[..header_end]);
    let field = |name| header.lines().find_map(|line| line.strip_prefix(name));
    let find_start = |start: &&[u8]| memchr::memmem::rfind(object, start);
    let signature = SIGNATURE_STARTS.iter().filter_map(find_start).max().filter(|start| {
        // An unsigned message may quote a signature, and go on after it.
        let mut later_markers = memchr::memmem::find_iter(&object[*start..], b"\n-----END ");
        later_markers
            .next()
            .is_some_and(|end| !object[start + end + 1..].trim_ascii_end().contains(&b'\n'))
    });
    let message = object.get(header_end + 2..signature.unwrap_or(object.len()));
    Tag {
        name: field("tag ").unwrap_or_default().to_owned(),
        message: message.unwrap_or_default().to_vec(),
        inner_tag: field("object ").filter(|_| field("type ") == Some("tag")).map(String::from),
    }
}
