//! `Note` and `Hint`, which join the enums of all modules.

use derive_more::From;

use super::agent::AgentHint;
use super::check::CheckHint;
use super::config::{ConfigHint, ConfigNote};
use super::conflict::{ConflictHint, ConflictNote};
use super::container::{ContainerHint, ContainerNote};
use super::edit::{EditHint, EditNote};
use super::format::FormatHint;
use super::history::{HistoryHint, HistoryNote};
use super::hook::{HookHint, HookNote};
use super::hub::{HubHint, HubNote};
use super::import::{ImportHint, ImportNote};
use super::other_trees::{OtherTreeHint, OtherTreeNote};
use super::platform::PlatformHint;
use super::project::{ProjectHint, ProjectNote};
use super::provider::{ProviderHint, ProviderNote};
use super::query::{QueryHint, QueryNote};
use super::reference::{ReferenceHint, ReferenceNote};
use super::run::{RunHint, RunNote};
use super::scan::{ScanHint, ScanNote};
use super::service::{ServiceHint, ServiceNote};
use super::setup::{SetupHint, SetupNote};
use super::store::{StoreHint, StoreNote};
use super::team::{TeamHint, TeamNote};
use super::template::{TemplateHint, TemplateNote};
use super::transaction::{TransactionHint, TransactionNote};
use super::watch::{WatchHint, WatchNote};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, From)]
pub enum Note {
    /// The message of an error that did not stop the command.
    #[from(skip)]
    Error(String),
    /// An error that did not stop the command, with the hint that belongs to it.
    #[from(skip)]
    ErrorWithHint {
        message: String,
        hint: Hint,
    },
    /// A note that a front end wrote itself. Operations do not use it.
    #[from(skip)]
    FrontEnd(String),
    /// A note that came up in another work tree of the hub.
    #[from(skip)]
    InMember {
        member: String,
        note: Box<Note>,
    },
    Config(ConfigNote),
    Conflict(ConflictNote),
    Container(ContainerNote),
    Store(StoreNote),
    Provider(ProviderNote),
    Project(ProjectNote),
    Service(ServiceNote),
    Transaction(TransactionNote),
    Edit(EditNote),
    History(HistoryNote),
    Team(TeamNote),
    Template(TemplateNote),
    Hub(HubNote),
    Import(ImportNote),
    OtherTree(OtherTreeNote),
    Query(QueryNote),
    Reference(ReferenceNote),
    Run(RunNote),
    Scan(ScanNote),
    Hook(HookNote),
    Setup(SetupNote),
    Watch(WatchNote),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, From)]
pub enum Hint {
    /// The name that the user most likely meant to type.
    #[from(skip)]
    DidYouMean(String),
    /// A hint that a front end wrote for one of its own errors. Operations do not use it.
    #[from(skip)]
    FrontEnd(String),
    /// The hints of an error that has several causes or several ways out.
    #[from(skip)]
    Several(Vec<Hint>),
    Platform(PlatformHint),
    Format(FormatHint),
    Config(ConfigHint),
    Conflict(ConflictHint),
    Container(ContainerHint),
    Store(StoreHint),
    Provider(ProviderHint),
    Project(ProjectHint),
    Check(CheckHint),
    Service(ServiceHint),
    Transaction(TransactionHint),
    Edit(EditHint),
    History(HistoryHint),
    Team(TeamHint),
    Template(TemplateHint),
    Agent(AgentHint),
    Hub(HubHint),
    Import(ImportHint),
    OtherTree(OtherTreeHint),
    Query(QueryHint),
    Reference(ReferenceHint),
    Run(RunHint),
    Scan(ScanHint),
    Hook(HookHint),
    Setup(SetupHint),
    Watch(WatchHint),
}
