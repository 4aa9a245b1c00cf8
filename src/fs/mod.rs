//! Reads and writes files. Every write in the program goes through this module. Unless a function
//! says otherwise, the data is on disk when it returns.

mod access;
mod attributes;
mod change_times;
mod concurrent;
pub mod fault;
mod idle_input;
mod lock;
mod log_position;
mod metadata;
mod named_pipe;
mod path;
mod private_directory;
mod read;
mod readers;
mod replace;
mod rotating_log;
mod set_aside;
mod write;

pub use access::{
    NOWHERE, has_familiar_owner, is_closed_to_user, is_on_same_file_system, is_read_denied,
    is_writable_directory,
};
pub use change_times::{ChangeTime, ChangeTimes};
pub use concurrent::write_concurrently;
pub use idle_input::open_idle_input;
pub use lock::Lock;
pub use log_position::LogPosition;
pub use metadata::{
    file_id, is_executable, is_owned_by_current_user, is_same_stream, is_symlink_error,
};
pub use named_pipe::{PipeError, is_named_pipe, read_named_pipe};
pub use path::{ResolvedPath, TreePath, path_from_bytes, real_path};
pub use private_directory::PrivateDirectory;
pub use read::{
    FileData, FileLookup, changed_at, list_directory, modified_at, open_regular, read, read_config,
    read_lines_backwards, read_tail, read_to_end,
};
pub use readers::is_readable_by_others;
pub use replace::{
    ReplaceBatch, check_writable, discard_temporary, is_partial_overwrite, read_displaced, replace,
    replace_with_mode,
};
pub use rotating_log::{MAX_LOG_SIZE, append_to_log};
pub use set_aside::{SetAside, remove_directory_if_empty};
pub use write::{
    PRIVATE_MODE, append, create_private, create_symlink, discard, open_for_append, remove,
    remove_directory, rename, sync, truncate, write_private, write_private_unsynced,
    write_private_via,
};
