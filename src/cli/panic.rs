//! Reports a panic without its message, which can quote the text of a config file.

use std::io::{self, Write};

pub fn install_hook() {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
        let version = env!("CARGO_PKG_VERSION");
        _ = writeln!(
            io::stderr(),
            "error: git env {version} panicked{place}\n\
             hint: this is a bug; please report it with this message and the name of the command"
        );
    }));
}
