//! Reads and copies a file's owner, mode, ACL and extended attributes.

use std::collections::BTreeMap;
use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr, getxattr};
use rustix::io::Errno;

/// Linux's size limit for one extended attribute, and for the list of their names.
const MAX_ATTRIBUTE_SIZE: usize = 64 << 10;

/// Copies the owner, mode, ACL and extended attributes. Fails if any of them cannot be copied.
pub(super) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let old = File::open(from)?;
    let new = File::open(to)?;
    let old_metadata = old.metadata()?;
    let new_metadata = new.metadata()?;
    if (old_metadata.uid(), old_metadata.gid()) != (new_metadata.uid(), new_metadata.gid()) {
        fchown(&new, Some(old_metadata.uid()), Some(old_metadata.gid()))?;
    }
    // A new file can inherit an ACL from its directory that the old one does not have.
    let old_attributes = read_attributes(&old)?;
    let new_attributes = read_attributes(&new)?;
    for name in new_attributes.keys().filter(|name| !old_attributes.contains_key(*name)) {
        fremovexattr(&new, &name[..])?;
    }
    for (name, value) in &old_attributes {
        if new_attributes.get(name) != Some(value) {
            fsetxattr(&new, &name[..], value, XattrFlags::empty())?;
        }
    }
    #[cfg(target_os = "macos")]
    exacl::setfacl(&[to], &exacl::getfacl(from, None)?, None)?;
    new.set_permissions(Permissions::from_mode(old_metadata.mode() & 0o7777))
}

fn read_attributes(file: &File) -> io::Result<BTreeMap<Vec<u8>, Vec<u8>>> {
    let mut names = vec![0; MAX_ATTRIBUTE_SIZE];
    let length = match flistxattr(file, &mut names[..]) {
        Err(Errno::NOTSUP) => 0,
        listed => listed?,
    };
    let mut attributes = BTreeMap::new();
    for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        let mut value = vec![0; MAX_ATTRIBUTE_SIZE];
        let length = fgetxattr(file, name, &mut value[..])?;
        value.truncate(length);
        attributes.insert(name.to_vec(), value);
    }
    Ok(attributes)
}

/// The mode for a copy of the file that has no ACL.
///
/// On a file with an ACL, the group bits of `mode` are the upper limit for all ACL entries. They
/// are reduced to the permissions of the file's own group, so that the copy gives no extra access.
pub(super) fn mode_without_acl(path: &Path, mode: u32) -> u32 {
    const GROUP_BITS: u32 = 0o070;
    const OWNING_GROUP_TAG: u8 = 4;
    if mode & GROUP_BITS == 0 {
        return mode;
    }
    let read_acl = |buffer: &mut [u8]| getxattr(path, "system.posix_acl_access", buffer);
    // Few files have an ACL, and the kernel clears a buffer of the given size for each call.
    if read_acl(&mut []).is_err() {
        return mode;
    }
    let mut acl = vec![0; MAX_ATTRIBUTE_SIZE];
    let Ok(length) = read_acl(&mut acl) else { return mode };
    // After a 4-byte version, each entry is a tag, permissions and an id, of 2, 2 and 4 bytes.
    let mut entries = acl[4.min(length)..length].chunks_exact(8);
    let group = entries.find(|entry| entry[0] == OWNING_GROUP_TAG).map_or(0, |entry| entry[2]);
    mode & (!GROUP_BITS | u32::from(group) << 3)
}
