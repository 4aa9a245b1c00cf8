//! What an operation has to tell the user besides its result, as data.
//!
//! A note is something that the user should know. A hint is something that the user can do next. Both are
//! enums of facts, with a file for each module that reports them. `wording` puts them into words.
//!
//! Like an error message, they hold names and positions, and never text from a config file.

mod agent;
mod all;
mod check;
mod collector;
mod config;
mod conflict;
mod container;
mod edit;
mod format;
mod history;
mod hook;
mod hub;
mod import;
mod other_trees;
mod platform;
mod project;
mod provider;
mod query;
mod reference;
mod run;
mod scan;
mod service;
mod setup;
mod store;
mod team;
mod template;
mod transaction;
mod watch;

pub use agent::AgentHint;
pub use all::{Hint, Note};
pub use check::CheckHint;
pub use collector::{Diagnostics, Notes};
pub use config::{ConfigHint, ConfigNote};
pub use conflict::{ConflictHint, ConflictNote, StoppedCommand};
pub use container::{ContainerHint, ContainerNote};
pub use edit::{EditHint, EditNote, KeyAndPlace, ValueType};
pub use format::{FormatHint, SopsLayout, ToolEdit};
pub use history::{HistoryHint, HistoryNote};
pub use hook::{HookHint, HookNote};
pub use hub::{HubHint, HubNote, NotFollowed};
pub use import::{FileReplacement, ImportHint, ImportNote};
pub use other_trees::{OtherTreeHint, OtherTreeNote, SecretPlace, TreeName};
pub use platform::PlatformHint;
pub use project::{ProjectHint, ProjectNote};
pub use provider::{ProviderHint, ProviderNote};
pub use query::{QueryHint, QueryNote};
pub use reference::{ReferenceHint, ReferenceNote};
pub use run::{RunHint, RunNote};
pub use scan::{ScanHint, ScanNote};
pub use service::{ServiceHint, ServiceNote};
pub use setup::{SetupHint, SetupNote};
pub use store::{Activity, StoreHint, StoreNote};
pub use team::{TeamHint, TeamNote};
pub use template::{TemplateHint, TemplateNote};
pub use transaction::{TransactionHint, TransactionNote};
pub use watch::{WatchHint, WatchNote};
