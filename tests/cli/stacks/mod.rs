//! Real apps that were started by hand, and are asked over HTTP which values they have.
//! `.ci/run` installs the programs.

mod delivery;
mod javascript;
mod python;
mod ruby_and_php;
mod story;
mod task_runners;
