//! Tests of the real binary, with real git and real processes, each in a temporary HOME.

mod sandbox;

mod architecture;
mod audit;
mod backups;
mod bad_input;
mod changing;
mod formats;
mod found;
mod hook;
mod layers;
mod leaks;
mod loaders;
mod managers;
mod orchestration;
mod peers;
mod readme;
mod real_servers;
mod recovery;
mod repositories;
mod scanning;
mod services;
mod snapshots;
mod terminal;
mod undo;
mod whole_files;
