//! Tests of the real binary, with real git and real processes, each in a temporary HOME.

mod client;
mod sandbox;

mod architecture;
mod audit;
mod backups;
mod bad_input;
mod changing;
mod checking;
mod contract;
mod detection;
mod encrypted;
mod formats;
mod found;
mod generators;
mod hook;
mod hub;
mod init;
#[cfg(target_os = "linux")]
mod keychain;
mod layers;
mod leaks;
mod loaders;
mod managers;
mod mcp;
mod orchestration;
mod peers;
mod read_only;
mod readme;
mod real_servers;
mod recovery;
mod replay;
mod repositories;
mod running;
mod scanning;
mod services;
mod snapshots;
mod team;
mod templates;
mod terminal;
mod tui;
mod undo;
mod whole_files;
