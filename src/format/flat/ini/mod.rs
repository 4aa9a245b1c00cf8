//! INI has no standard. The name and the text of a file decide how it is read. A value is written
//! only in a form that every program which may read the file reads correctly.

mod dialect;
mod evidence;
mod line;
mod parse;
mod php;
mod readers;
mod references;

pub(super) use dialect::{Dialect, Style, is_read_raw};
pub use dialect::{IniReader, Interpolation};
pub use line::other_ini_readings;
pub use parse::parse;
pub(super) use parse::parse_in_style;
pub(super) use php::is_keyword_in_place_of;
pub(super) use readers::{Meaning, NewValue, check_new_name, check_new_section};
pub(super) use references::{Reference, references_in};
