//! Describes a package from the manifests and conventions of its language.

mod ecosystem;
mod go;
mod java;
mod javascript;
mod php;
mod python;
mod ruby;
mod rust;

pub use ecosystem::Ecosystem;
pub use javascript::install_javascript_libraries;
pub use python::in_virtual_environment;
