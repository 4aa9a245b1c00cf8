//! Sets a project up: `init` writes its settings, and `contract` describes it for other tools.

pub mod contract;
pub mod init;
