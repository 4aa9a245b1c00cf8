//! What a file has besides its bytes: the owner, the mode, the ACL and extended attributes.

use std::collections::BTreeMap;
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr, getxattr};
use rustix::io::Errno;

/// The most that Linux allows for one attribute, or for the list of their names.
const LARGEST: usize = 64 << 10;

/// Gives the file at `to` all that the file at `from` has. It fails if any part cannot be kept.
pub(super) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let (old, new) = (File::open(from)?, File::open(to)?);
    let (wanted, found) = (old.metadata()?, new.metadata()?);
    if (wanted.uid(), wanted.gid()) != (found.uid(), found.gid()) {
        fchown(&new, Some(wanted.uid()), Some(wanted.gid()))?;
    }
    // A new file can inherit an ACL from its folder that the old one does not have.
    let (wanted_attributes, found_attributes) = (attributes(&old)?, attributes(&new)?);
    for name in found_attributes.keys().filter(|name| !wanted_attributes.contains_key(*name)) {
        fremovexattr(&new, &name[..])?;
    }
    for (name, value) in &wanted_attributes {
        if found_attributes.get(name) != Some(value) {
            fsetxattr(&new, &name[..], value, XattrFlags::empty())?;
        }
    }
    #[cfg(target_os = "macos")]
    exacl::setfacl(&[to], &exacl::getfacl(from, None)?, None)?;
    new.set_permissions(Permissions::from_mode(wanted.mode() & 0o7777))
}

fn attributes(file: &File) -> io::Result<BTreeMap<Vec<u8>, Vec<u8>>> {
    let mut names = vec![0; LARGEST];
    let length = match flistxattr(file, &mut names[..]) {
        Err(Errno::NOTSUP) => 0,
        listed => listed?,
    };
    let mut attributes = BTreeMap::new();
    for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        let mut value = vec![0; LARGEST];
        let length = fgetxattr(file, name, &mut value[..])?;
        value.truncate(length);
        attributes.insert(name.to_vec(), value);
    }
    Ok(attributes)
}

/// On a file with an ACL, the group bits of `mode` are the most that any entry grants. This replaces
/// them with what the file's own group may do, so that a copy without the ACL gives nothing away.
pub(super) fn mode_without_acl(path: &Path, mode: u32) -> u32 {
    const GROUP_BITS: u32 = 0o070;
    const OWNING_GROUP: u8 = 4;
    if mode & GROUP_BITS == 0 {
        return mode;
    }
    let mut acl = vec![0; LARGEST];
    let Ok(length) = getxattr(path, "system.posix_acl_access", &mut acl[..]) else { return mode };
    // After a 4-byte version, each entry is a tag, permissions and an id, of 2, 2 and 4 bytes.
    let mut entries = acl[4.min(length)..length].chunks_exact(8);
    let group = entries.find(|entry| entry[0] == OWNING_GROUP).map_or(0, |entry| entry[2]);
    mode & (!GROUP_BITS | u32::from(group) << 3)
}
