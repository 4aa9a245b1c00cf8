//! Keeps a sync from replacing a value that points at the target's own port with one that does not.
//!
//! The source's port may have moved without its followers, so that their number cannot be translated.

use super::addresses::ports_in;
use super::follow::printable_keys;
use super::port_map::PortMap;
use super::ports::LocalPort;
use super::writer::Writer;
use crate::diagnostic::HubNote;
use crate::error::Result;
use crate::format::{Document, EditOp};
use crate::service::is_local_port;
use crate::store::State;
use crate::value::Value;

/// `own` are the target's ports, and `moved` translates those that this sync has changed.
pub fn keep_own_addresses(
    writer: &Writer,
    own: &[LocalPort],
    moved: &PortMap,
    state: &mut State,
) -> Result<()> {
    let Writer { project, before, .. } = *writer;
    let is_own = |key: &str, value: &Value| {
        ports_in(key, value).iter().any(|number| own.iter().any(|port| port.number == *number))
    };
    for file in before.differing_files(state).iter().filter(|_| !own.is_empty()) {
        let Ok(document) = state.readable_document(file) else { continue };
        // A new key also replaces a value if it hides that of a lower layer.
        let scope = project.scope_in_environment(&file.parent(), None, None, before);
        let layers = scope.layers(&project.config, before);
        let lower = &layers[..layers.iter().position(|it| it == file).unwrap_or(0)];
        let lower = lower.iter().rev().filter(|it| it.parent() == file.parent());
        let old_documents: Vec<_> = [file]
            .into_iter()
            .chain(lower)
            .filter(|it| before.content(it).is_some() && writer.is_private(it))
            .filter_map(|it| before.readable_document(it).ok())
            .collect();
        let mut edits = Vec::new();
        for (key, entry) in document.by_key() {
            let old = old_documents.iter().find_map(|it| it.raw_value(key));
            let Some((old, new)) = old.zip(document.raw_value(key)) else { continue };
            let old = moved.translate_value(state, file, key, &old).unwrap_or(old);
            let may_refer_to_port = !entry.template.is_constant() && ports_in(key, &new).is_empty();
            if is_own(key, &old)
                && !(is_own(key, &new) || may_refer_to_port || entry.via_alias)
                && !is_local_port(&project.config, key)
            {
                edits.push((key.to_owned(), EditOp::Raw(old)));
            }
        }
        if !edits.is_empty() {
            state.set_document(Document::clone(&document).edit_all(&edits)?.into())?;
            let keys = printable_keys(&document, edits.iter().map(|(key, _)| key.as_str()));
            project.notes.note(HubNote::KeptOwnAddresses { file: file.to_string(), keys });
        }
    }
    Ok(())
}
