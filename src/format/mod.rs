//! Parses config files into documents that know the position of each value, and edits them without
//! changing any other byte.
//!
//! This module works on bytes and does no I/O.

mod conflict_markers;
mod conflicted_envelope;
mod document;
mod dotenv;
mod edit_op;
mod encoding;
mod encryption;
mod entry;
mod envelope;
mod file_format;
mod flat;
mod foreign;
mod key_conflicts;
mod local_config;
mod merge;
mod name_words;
mod names;
mod near_reference;
mod nested;
mod sealed_template;
mod secret_reference;
mod syntax;
mod template;
mod tool_files;
mod word;

pub use conflict_markers::{ConflictSides, MIN_MARKER_SIZE};
pub use conflicted_envelope::{ConflictedEnvelope, Side, has_conflict_marker};
pub use document::Document;
pub use dotenv::{
    Loader, LoaderResult, is_pasted_token, is_portable_value, is_variable_name, quote_literal,
    reference_offsets, references_in,
};
pub use edit_op::{EditOp, parse_pasted_assignments};
pub use encoding::{decode, line_ending_of, line_number, line_ranges, line_start};
pub use encryption::EncryptionTool;
pub use entry::{
    Entry, KUBERNETES_SECRET_FIELDS, KUBERNETES_SECRET_KIND, Label, is_identifying_key,
};
pub use envelope::{
    ConflictingRow, Envelope, Row, RowChanges, SHORT_KEY_ID_LENGTH, damaged_line_error,
    is_reader_name,
};
pub use file_format::{FileFormat, is_dotenv};
pub use flat::{IniReader, Interpolation, is_continued};
pub use foreign::{GIT_CRYPT_HEADER, SOPS_PREFIX};
pub use key_conflicts::KeyConflicts;
pub use local_config::{
    generated_directory, has_config_word, has_local_name, is_local_config, may_be_local_config,
};
pub use name_words::with_words;
pub use names::{TEMPLATE_WORDS, has_dotenv_name, has_sops_dotenv_name, is_other_template_name};
pub use near_reference::{NearReference, find_near_reference};
pub use nested::{Occurrence, Path, Step, Type, is_within, split_assignment};
pub use secret_reference::{
    find_secret_references, has_secret_reference, is_only_secret_reference,
};
pub use syntax::{Syntax, unknown_format};
pub use template::{Dynamic, ExpansionRequest, Template};
pub use tool_files::{
    DOTENVX_KEYS_FILE, DotenvxFile, FileVariable, SopsFormat, disable_untrusted_sops_keys,
    dotenvx_private_keys, sops_variables,
};
pub use word::{without_word, word_offsets};
