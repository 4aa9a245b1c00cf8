//! Finds out whether other users of this machine can read a file.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::unistd::{Gid, Group, User, geteuid};

const READ: u32 = 0o4;
const SEARCH: u32 = 0o1;

/// Whether another user may read the file, and may search each directory above it. Access control
/// lists are not read.
pub fn is_readable_by_others(path: &Path) -> bool {
    let Ok(path) = path.canonicalize() else { return false };
    let steps: Result<Vec<_>, _> = path.ancestors().map(Path::metadata).collect();
    let Ok(steps) = steps else { return false };
    let groups: BTreeSet<_> = steps.iter().map(Metadata::gid).collect();
    can_read(&steps, None)
        || groups.into_iter().any(|gid| can_read(&steps, Some(gid)) && has_other_members(gid))
}

/// Whether a user who is only in `group` can read a file. `steps` has the file, and then each
/// directory above it.
fn can_read(steps: &[Metadata], group: Option<u32>) -> bool {
    steps.iter().enumerate().all(|(index, step)| {
        let allowed = if Some(step.gid()) == group { step.mode() >> 3 } else { step.mode() };
        allowed & if index == 0 { READ } else { SEARCH } != 0
    })
}

/// A group does not list the users whose primary group it is. So it counts as the user's own only
/// if it has the user's name, which is how systems name such a group.
fn has_other_members(gid: u32) -> bool {
    match (Group::from_gid(Gid::from_raw(gid)), User::from_uid(geteuid())) {
        (Ok(Some(group)), Ok(Some(user))) => {
            let is_users_group =
                group.name == user.name || (group.gid != user.gid && !group.mem.is_empty());
            !is_users_group || group.mem.iter().any(|member| *member != user.name)
        }
        _ => true,
    }
}
