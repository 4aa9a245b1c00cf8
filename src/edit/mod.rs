//! Changes to values and files: `set`, `unset`, `write`, `edit` and `use`, temporary overrides,
//! and the stage, which holds changes until `apply` writes them or `reset` discards them.

mod apply;
mod conflicts;
mod copies;
mod copy_value;
mod draft;
mod followers;
mod generate;
mod new_content;
mod new_key;
mod old_secret;
mod old_secrets;
mod other_trees;
mod propose;
mod rename;
mod reset;
mod secret_sources;
mod set;
mod set_planner;
mod set_redacted;
mod set_request;
mod stage;
mod submit;
mod switch;
mod target;
mod temporary;
mod unmask;
mod value_formatter;
mod warnings;
mod write;

pub use apply::{StagedChange, apply, apply_one_change};
pub use copy_value::copy_value;
pub use draft::Draft;
pub use followers::PlannedEdits;
pub use generate::SecretGenerator;
pub use old_secret::{Extent, OldSecret, secret_parts, value_in};
pub use old_secrets::{Holder, OldSecretSearch};
pub use other_trees::{
    Occasion, first_unreadable, holders_note, load_every_config_file, notes_after_change,
    notes_before_purge, notes_or_report,
};
pub use propose::{Proposal, Timing, propose};
pub use rename::{Mention, RenameOutcome, rename};
pub use reset::{ResetOutcome, reset};
pub use secret_sources::TreeFiles;
pub use set::{check_assignments, set, set_with_followers};
pub use set_planner::keep_last_by_key;
pub use set_redacted::set_keeping_secrets;
pub use set_request::{KeyPackages, SetRequest};
pub use stage::{
    files_changed_by, key_edit, staged_state, staged_state_ignoring_errors, whole_file_edit,
};
pub use submit::submit;
pub use switch::{Environments, list_environments, use_environment};
pub use target::TargetFiles;
pub use temporary::{reset_temporary, set_temporary};
pub use unmask::partly_redacted_value;
pub use value_formatter::{EditBuilder, ValueFormatter};
pub use write::write;
