//! Reading, ordering and writing dotenv files as the app's loader does.

mod comparison;
mod docker;
mod javascript;
mod portable;
mod python;
mod rails;
mod settings;
mod several;
mod symfony;
