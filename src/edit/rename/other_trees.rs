//! What a rename means for the other work trees.

use crate::diagnostic::HubNote;
use crate::fs::TreePath;
use crate::git::GitExposure;
use crate::project::{Project, Selection};
use crate::store::Rename;

/// Names each other work tree that has the old key in a file that no merge will change.
pub fn note_trees_with_old_key(project: &Project, rename: &Rename) {
    for tree in project.other_trees().unwrap_or_default() {
        let Ok((other, _)) = project.look_at(&tree.root) else { continue };
        let Ok(state) = other.load_all_files(&Selection::root(), rename.file.as_slice()) else {
            continue;
        };
        let is_renamed = |file: &TreePath| match &rename.file {
            Some(named) => named == file,
            None => rename.directory.contains(file) || file.parent().contains(&rename.directory),
        };
        let has_old_key = state.documents().any(|document| {
            is_renamed(&document.path)
                && (rename.file.is_some() || document.format().defines_variables())
                && document.has(&rename.old)
                && other.exposure(&state, &document.path).is_ok_and(|it| it != GitExposure::Tracked)
        });
        if has_old_key {
            let is_at_root = rename.file.is_some() || rename.directory.as_str().is_empty();
            let directory =
                if is_at_root { tree.root.clone() } else { rename.directory.to_path(&tree.root) };
            project.notes.note(HubNote::TreeHasOldKey {
                tree: tree.name,
                directory: directory.to_string_lossy().into_owned(),
                file: rename.file.as_ref().map(TreePath::to_string),
                old: rename.old.clone(),
                new: rename.new.clone(),
            });
        }
    }
}
