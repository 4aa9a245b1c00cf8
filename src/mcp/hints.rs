//! The text of hints for an agent, which has tools and arguments instead of commands and flags.

use crate::diagnostic::{
    EditHint, FormatHint, Hint, HistoryHint, HubHint, OtherTreeHint, ProjectHint, ProviderHint,
    QueryHint, ReferenceHint, RunHint, ServiceHint, StoreHint, TransactionHint,
};
use crate::display::comma_list;
use crate::wording::Wording;

/// Returns the text of `hint` for an agent.
pub fn text(hint: &Hint) -> String {
    if let Some(text) = text_with_tool_arguments(hint) {
        return text;
    }
    if names_a_flag_for_users_only(hint) {
        return format!(
            "{} (only the user can pass that flag; no tool argument does the same)",
            hint.text()
        );
    }
    hint.text()
}

/// Whether `hint` is still useful beside the result of a change, whose other hints are dropped.
pub fn stays_after_change(hint: &Hint) -> bool {
    matches!(
        hint,
        Hint::Project(ProjectHint::RestoreOverwrittenFile { .. })
            | Hint::History(HistoryHint::UndoEarlierChange)
            | Hint::OtherTree(_)
    )
}

/// The text of a hint that an agent can follow with a tool, or by asking the user. `None` for all
/// other hints.
fn text_with_tool_arguments(hint: &Hint) -> Option<String> {
    let text = match hint {
        Hint::Several(hints) => Vec::from_iter(hints.iter().map(text)).join("; "),
        Hint::Provider(ProviderHint::SkipRestart) => {
            "only the restart of a service needs the value; tell the user".into()
        }
        Hint::Edit(EditHint::NameFile) => "name a file with the `file` argument".into(),
        Hint::Edit(EditHint::KeyIsInOtherFiles { files })
        | Hint::Query(QueryHint::KeyInSubdirectory { files, .. }) => {
            format!(
                "the key is set in {}; name the file with the `file` argument",
                comma_list(files)
            )
        }
        Hint::Query(QueryHint::ChoosePackage { selectors, .. }) => {
            format!("choose a package with the `service` argument: {}", selectors.join(", "))
        }
        Hint::Edit(EditHint::OmitTemporaryFlag) => "make the change permanent instead".into(),
        Hint::Transaction(TransactionHint::NameAnotherFile) => {
            "name another file with the `file` argument".into()
        }
        Hint::Transaction(TransactionHint::Undo) => "revert the change with env_undo".into(),
        Hint::Format(FormatHint::UnsetInsteadOfNull) => {
            "remove the key with environment_modify, by setting it to null".into()
        }
        Hint::Format(FormatHint::MaskNeedsWholeFile) => {
            "give the real value; a redacted secret is left unchanged only when you write the \
             whole file with config_write"
                .into()
        }
        Hint::Format(FormatHint::EditWholeFile { path }) => {
            format!("read {path} with config_read, and write it with config_write")
        }
        Hint::Store(StoreHint::ListSnapshots)
        | Hint::History(HistoryHint::LookInSnapshotsAndBackups) => {
            "call the snapshot tool with the operation `list`".into()
        }
        Hint::History(HistoryHint::ListChangeIds) => {
            "environment_audit shows the id of each change".into()
        }
        Hint::History(HistoryHint::UndoEarlierChange) => {
            "call env_undo again to undo your change before it".into()
        }
        Hint::History(HistoryHint::UndoManualEditById) => {
            "env_undo reverts only your own changes; ask the user to revert a manual edit".into()
        }
        Hint::History(HistoryHint::RestoreDeletedFile) => {
            "ask the user whether the file should be restored".into()
        }
        Hint::Project(ProjectHint::RestoreOverwrittenFile { .. }) => {
            format!("no tool restores a single file, so tell the user: {}", hint.text())
        }
        Hint::Project(ProjectHint::RunCheckForCause) => "call env_check to see the cause".into(),
        Hint::Hub(HubHint::ChooseSourceOrTarget) => {
            "name a target with `to` or `all`, or another source with `from`".into()
        }
        Hint::Hub(HubHint::NameSource) => "name the source with `from`".into(),
        Hint::Reference(ReferenceHint::Allow) => {
            "only the user can allow a reference; ask them to run `git env reference list`".into()
        }
        _ => return None,
    };
    Some(text)
}

/// Whether the hint suggests `--allow`, `--reveal` or `--yes`. No tool has such an argument.
fn names_a_flag_for_users_only(hint: &Hint) -> bool {
    matches!(
        hint,
        Hint::Project(ProjectHint::AllowReadOnly)
            | Hint::Reference(ReferenceHint::AllowPlainValue)
            | Hint::Transaction(
                TransactionHint::FixInvalidValue
                    | TransactionHint::UseIgnoredFile { .. }
                    | TransactionHint::UseLocalFile { .. }
            )
            | Hint::Edit(EditHint::AvoidAmbiguousMask | EditHint::EditWithReveal { .. })
            | Hint::Service(ServiceHint::ConfirmRestart { .. } | ServiceHint::ConfirmStop { .. })
            | Hint::OtherTree(OtherTreeHint::StopService { needs_consent: true, .. })
            | Hint::Query(
                QueryHint::RepeatWithReveal
                    | QueryHint::RevealFileWithSyntaxError
                    | QueryHint::RevealVariable { .. }
            )
            | Hint::Run(
                RunHint::ConfirmReplace
                    | RunHint::IgnoreFileOrAllowTracked
                    | RunHint::RevealOrOmitSecrets
            )
    )
}
