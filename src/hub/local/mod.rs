//! The values that differ between work trees: local ports, the values that point at them, and the
//! values that are derived from a work tree's name.
//!
//! A port is identified by its variable and its directory. So two work trees can be compared at any
//! time, and nothing has to remember which number a port once had.

mod addresses;
mod code_defaults;
mod derive;
mod follow;
mod free_ports;
mod generated;
mod own_addresses;
mod own_layer;
mod places;
mod port_change;
mod port_map;
mod ports;
mod replay;
mod set_port;
mod target;
mod tree;
mod writer;

pub use generated::{FileKey, remove_keys, withheld_keys};
pub use places::Place;
pub use port_map::PortMap;
pub use ports::local_ports;
pub use replay::ReplayPorts;
pub use set_port::{follow_ports, set};
pub use target::{LocalSync, Origin, Role};
pub use tree::{Tree, add_local_rules};
pub use writer::Writer;
