//! The definitions of a layer that another program decrypts or serves.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::stack::{LayerStack, Slot};
use super::{Definition, Failure, Source};
use crate::format::{Document, DotenvxFile, EncryptionTool, FileVariable, sops_variables};
use crate::fs::TreePath;
use crate::source::Remote;

/// The variables of a file of dotenvx or sops, with a mask for each encrypted value.
pub(super) fn variables_without_tool(document: &Document) -> Option<Vec<FileVariable>> {
    match document.encrypted_by()? {
        EncryptionTool::Dotenvx => Some(DotenvxFile::parse(document).variables(&BTreeMap::new())),
        EncryptionTool::Sops => Some(sops_variables(document.text.expose())),
        EncryptionTool::GitCrypt => None,
    }
}

/// Whether only another program can tell which variables the layer `path` has.
pub(super) fn is_opaque_layer(stack: LayerStack, path: &TreePath) -> bool {
    stack.state.hides_names(path)
        || (stack.state.content(path).is_none() && is_fetched(stack, path))
}

pub(super) fn unread_layers(stack: LayerStack) -> Vec<TreePath> {
    let is_unread = |path: &&TreePath| stack.state.hides_names(path) && !is_fetched(stack, path);
    stack.files.iter().filter(is_unread).cloned().collect()
}

fn is_fetched(stack: LayerStack, path: &TreePath) -> bool {
    stack.fetched.is_some_and(|fetched| fetched.files.contains_key(path))
}

/// The slots of the file `path`. `known` is what can be read from it without another program.
pub(super) fn tool_layer_slots(
    stack: LayerStack,
    layer: usize,
    path: &TreePath,
    known: &[FileVariable],
) -> Vec<Slot> {
    let fetched = stack.fetched.and_then(|fetched| fetched.files.get(path));
    let (variables, error) = match fetched {
        Some(Ok(variables)) => (variables.as_slice(), None),
        Some(Err(error)) => (known, Some(Rc::new(error.clone()))),
        None => (known, None),
    };
    let slot = |variable: &FileVariable| {
        let source = Source::File { path: path.clone(), line: variable.line };
        let mut definition = Definition::new(&variable.name, source, None);
        if variable.is_encrypted {
            definition.remotes.insert(Remote::File(path.clone()));
            definition.needs_fetching = fetched.is_none();
            definition.failure = error.clone().map(Failure::NoAccess);
        }
        if let Some(error) = variable.command_error(path.as_str()) {
            definition.failure = Some(Failure::NoAccess(Rc::new(error)));
        }
        let is_decrypted = variable.is_encrypted && matches!(fetched, Some(Ok(_)));
        let is_fully_secret = is_decrypted && !variable.template.is_only_reference();
        Slot { is_fully_secret, ..Slot::new(layer, definition, Some(variable.template.clone())) }
    };
    variables.iter().map(slot).collect()
}
