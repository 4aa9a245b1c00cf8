//! Tests of the real binary, with real git and real processes, each in a temporary HOME.

mod sandbox;

mod architecture;
mod audit;
mod backups;
mod bad_input;
mod changing;
mod checking;
mod contract;
mod detection;
mod formats;
mod found;
mod generators;
mod hook;
mod init;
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
mod running;
mod scanning;
mod services;
mod snapshots;
mod templates;
mod terminal;
mod undo;
mod whole_files;
