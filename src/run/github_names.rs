//! The names that a step of GitHub Actions cannot or should not give to the later steps.

use crate::config::{is_code_loading_variable, matches_pattern};

/// The runner sets these again for each step. Other names such as `GITHUB_TOKEN` are free.
#[rustfmt::skip]
const RUNNER_NAMES: &[&str] = &[
    "GITHUB_ACTION", "GITHUB_ACTION_*", "GITHUB_ACTIONS", "GITHUB_ACTOR", "GITHUB_ACTOR_ID",
    "GITHUB_API_URL", "GITHUB_BASE_REF", "GITHUB_ENV", "GITHUB_EVENT_NAME", "GITHUB_EVENT_PATH",
    "GITHUB_GRAPHQL_URL", "GITHUB_HEAD_REF", "GITHUB_JOB", "GITHUB_OUTPUT", "GITHUB_PATH",
    "GITHUB_REF", "GITHUB_REF_NAME", "GITHUB_REF_PROTECTED", "GITHUB_REF_TYPE", "GITHUB_REPOSITORY",
    "GITHUB_REPOSITORY_ID", "GITHUB_REPOSITORY_OWNER", "GITHUB_REPOSITORY_OWNER_ID",
    "GITHUB_RETENTION_DAYS", "GITHUB_RUN_ATTEMPT", "GITHUB_RUN_ID", "GITHUB_RUN_NUMBER",
    "GITHUB_SERVER_URL", "GITHUB_SHA", "GITHUB_STATE", "GITHUB_STEP_SUMMARY",
    "GITHUB_TRIGGERING_ACTOR", "GITHUB_WORKFLOW", "GITHUB_WORKFLOW_REF", "GITHUB_WORKFLOW_SHA",
    "GITHUB_WORKSPACE", "RUNNER_ARCH", "RUNNER_DEBUG", "RUNNER_ENVIRONMENT", "RUNNER_NAME",
    "RUNNER_OS", "RUNNER_TEMP", "RUNNER_TOOL_CACHE", "RUNNER_WORKSPACE",
];

pub fn is_ignored_by_runner(name: &str) -> bool {
    name.eq_ignore_ascii_case("NODE_OPTIONS")
        || RUNNER_NAMES.iter().any(|pattern| matches_pattern(pattern, name))
}

/// The runner has its own switches, such as `ACTIONS_ALLOW_UNSECURE_COMMANDS`.
pub fn takes_over_steps(name: &str) -> bool {
    is_code_loading_variable(name) || name.to_uppercase().starts_with("ACTIONS_")
}
