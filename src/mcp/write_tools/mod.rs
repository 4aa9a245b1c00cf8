//! The tools that write. A read-only server offers limited versions of two of them.

mod export;
mod hub_sync;
mod request;
mod restart;
mod snapshot;
mod undo;
mod variables;
mod whole_file;

use super::policy::Writes;
use super::tool::Tool;

/// The tools that the user's choice of `writes` allows.
pub fn tools(writes: Writes) -> Vec<Tool> {
    if writes == Writes::Never {
        return vec![snapshot::read_only_tool(), export::read_only_tool()];
    }
    let mut tools = vec![
        variables::set_tool(),
        variables::modify_tool(),
        whole_file::tool(),
        snapshot::tool(),
        export::tool(),
        request::tool(),
        restart::tool(),
        hub_sync::tool(),
    ];
    if writes == Writes::Apply {
        tools.push(undo::tool());
    }
    tools
}
