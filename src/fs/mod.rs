//! Files. Every write in the program goes through here, and is on disk when it returns.

pub mod fault;
mod lock;
mod path;
mod read;
mod write;

pub use lock::Lock;
pub use path::{TreePath, real_path};
pub use read::{
    File, Found, changed_at, lines_backwards, list, open_regular, read, read_config, read_tail,
    size,
};
pub use write::{
    Batch, PRIVATE, append, check_writable, discard, discard_temporary, is_torn, link, open_log,
    remove, remove_folder, rename, replace, replace_as, truncate, write_private, write_private_by,
};
