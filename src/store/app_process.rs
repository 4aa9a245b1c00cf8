//! The parts of a launch that describe an app that loads its dotenv files by itself.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::state::Overrides;
use crate::fs::TreePath;
use crate::value::{Value, sealed};

/// The apps of a service, by the directory that they run in. Only a task runner has several.
pub type AppProcesses = BTreeMap<TreePath, AppProcess>;

/// How an app runs. This decides which files its loader reads, and which variables reach it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AppProcess {
    /// The words of the command lines that lead to the app, from the outermost to the app's own.
    #[serde(with = "sealed")]
    pub arguments: Vec<Value>,
    /// The arguments of the turbo process that starts the app, if there is such a process.
    #[serde(with = "sealed")]
    pub turbo_arguments: Option<Vec<Value>>,
    /// The variables that the programs between the service's command and the app set or remove.
    #[serde(with = "sealed")]
    pub changed_variables: Overrides,
    /// Whether one of those programs starts the app with only a few chosen variables.
    pub has_cleared_environment: bool,
    /// The command that would start this app without its task runner.
    #[serde(with = "sealed")]
    pub command: Option<Value>,
    /// The app's only port, as a number or as a reference such as `${PORT}`.
    pub port: Option<String>,
    /// The variables from the layers of the app's directory.
    #[serde(with = "sealed")]
    pub variables: Overrides,
}

/// What the apps of a launch cannot get without help. It is computed with each new launch.
#[derive(Clone, Debug, Default)]
pub struct DeliveryNeeds {
    /// The given variables that an app certainly lacks otherwise. The other given variables are a
    /// precaution for an app whose loader is unknown.
    pub required: BTreeSet<String>,
    /// The variables for which an app would not have the right value, with the reason.
    pub obstacles: BTreeMap<String, Obstacle>,
    /// The variables whose value is not known, because it has not been fetched. This includes those
    /// that the service fetches by itself.
    pub unknown: BTreeSet<String>,
    /// The files that the values were resolved from.
    pub layers: BTreeSet<TreePath>,
}

/// The reason why git env cannot give an app the value of a variable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// The variable must be unset, but the app's loader reads it from `file`.
    LoadedAnyway { loader: &'static str, file: TreePath },
    /// The value has a `$`, which the loader would expand because `file` sets the variable too.
    Expanded { loader: &'static str, file: TreePath },
    /// The code in `source` lets the value in `file` override the environment.
    Overridden { file: TreePath, source: TreePath },
    /// PHP's own server hides the environment from Symfony, which then uses the value in its file.
    HiddenByPhp,
    /// The app's command or its npm script sets the variable.
    SetByCommand,
    /// The packages of a task runner share one environment, but need different values.
    DifferentValues { packages: Vec<TreePath> },
    /// turbo's strict mode hides the variable from the app in `package`.
    FilteredByTurbo { package: TreePath },
    /// Another program removes the variable before it starts the app.
    ClearedEnvironment,
}
