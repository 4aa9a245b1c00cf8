//! `import`: reads the variables of an export or of another tool's encrypted file, and hands them
//! to the operation behind `set`. The source is only read.

mod decrypt;
mod destination;
mod dotenv;
mod environment;
mod input;
mod json;
mod operation;
mod read;
mod secrets;
mod shell_export;
mod variable;

pub use destination::Target;
pub use input::Input;
pub use operation::{ImportOutcome, ImportRequest, import};
