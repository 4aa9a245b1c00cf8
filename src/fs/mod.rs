//! Files. Every write in the program goes through here, and is on disk when it returns.

mod attributes;
pub mod fault;
mod lock;
mod path;
mod read;
mod replace;
mod write;

pub use lock::Lock;
pub use path::{Route, TreePath, real_path};
pub use read::{
    File, Found, changed_at, lines_backwards, list, open_regular, read, read_config, read_tail,
    size,
};
pub use replace::{
    Batch, check_writable, discard_temporary, displaced, is_torn, replace, replace_as,
};
pub use write::{
    PRIVATE, append, discard, link, open_log, remove, remove_folder, rename, truncate,
    write_private, write_private_by,
};
