//! Warnings from comparing the variables with the source code that reads them.

use std::collections::BTreeSet;

use super::Problem;
use super::directories::{ResolvedDirectory, variables_for};
use crate::config::SETTINGS_FILE;
use crate::detect::{self, ProjectFiles};
use crate::error::Result;
use crate::format::is_dotenv;
use crate::fs::TreePath;
use crate::project::{Project, Selection};
use crate::resolve::is_template;
use crate::store::State;

/// Finds variables that the code needs and that are not set, and variables that nothing uses. The
/// names in `reported` already have a problem, and are skipped.
pub fn compare(
    project: &Project,
    selection: &Selection,
    state: &State,
    directories: &[ResolvedDirectory],
    mut reported: BTreeSet<String>,
) -> Result<Vec<Problem>> {
    let project_files = ProjectFiles::list(project)?;
    let reads = detect::variable_reads(&project_files);
    let with_fallback: BTreeSet<_> =
        reads.iter().filter(|read| read.has_fallback()).map(|read| &read.name).collect();
    let in_profiles: BTreeSet<_> =
        project.config.overrides.values().flatten().map(|line| &line.name).collect();

    let mut problems = Vec::new();
    for read in &reads {
        let name = &read.name;
        // If another place has a fallback or a test, this read may never be reached without a value.
        if !selection.directory.contains(&read.file)
            || !read.fails_if_unset()
            || with_fallback.contains(name)
        {
            continue;
        }
        let is_missing_from_layers = variables_for(directories, &read.file.parent())
            .is_some_and(|directory| directory.resolved.get(name).is_none());
        let is_set_elsewhere = project.inherited.contains_key(name) || in_profiles.contains(name);
        if is_missing_from_layers
            && !is_set_elsewhere
            && project.classifier.is_plain_name(name)
            && reported.insert(name.clone())
        {
            let message = format!("{name} is used here without a default, and is not set");
            let problem = Problem::warning("used_but_unset", message);
            problems.push(problem.at(&read.file, read.line, name));
        }
    }

    let mut skipped: BTreeSet<_> = reads.iter().map(|read| &read.name).collect();
    skipped.extend(&reported);
    problems.extend(unused_warnings(project, state, &project_files, directories, &skipped));
    Ok(problems)
}

/// Warns about each variable that a file sets, if no other variable and no code uses it.
fn unused_warnings(
    project: &Project,
    state: &State,
    project_files: &ProjectFiles,
    directories: &[ResolvedDirectory],
    skipped: &BTreeSet<&String>,
) -> Vec<Problem> {
    let definitions =
        || directories.iter().flat_map(|directory| directory.resolved.effective_definitions());
    let referenced: BTreeSet<_> =
        definitions().flat_map(|definition| &definition.references).collect();
    let candidates: Vec<_> = definitions()
        .filter(|definition| {
            definition.source.file().is_some()
                && !referenced.contains(&definition.name)
                && !skipped.contains(&definition.name)
        })
        .collect();
    let names = candidates.iter().map(|definition| definition.name.as_str()).collect();
    let mentioned = mentioned_names(project, state, project_files, &names);

    let mut problems = Vec::new();
    for definition in candidates {
        let name = &definition.name;
        if !mentioned.contains(name) {
            let message = format!("{name} is set, and nothing in the project uses it");
            problems.push(Problem::warning("unused", message).at_definition(definition));
        }
    }
    problems
}

/// The `names` that appear as a word in any code, script or service definition. A wrapper, a schema
/// or a tool can read a variable in a way that `detect` does not recognize.
fn mentioned_names(
    project: &Project,
    state: &State,
    project_files: &ProjectFiles,
    names: &BTreeSet<&str>,
) -> BTreeSet<String> {
    let should_search = |file: &TreePath| {
        !names.is_empty() && !is_text_or_lock_file(file) && !only_lists_variables(state, file)
    };
    let search = |found: &mut BTreeSet<String>, _: &TreePath, text: &str| {
        let code_lines = text.lines().filter(|line| !is_comment(line));
        let words = code_lines
            .flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
        found.extend(words.filter(|word| word.len() > 1 && names.contains(word)).map(String::from));
    };
    let mut found: BTreeSet<_> = project_files
        .analyze_in_parallel(should_search, &mut |_, _| {}, search)
        .into_iter()
        .flatten()
        .collect();
    for service in project.config.services.values() {
        search(&mut found, &service.dir, &serde_json::json!(service).to_string());
    }
    found
}

fn is_comment(line: &str) -> bool {
    ["#", "//", "* "].iter().any(|marker| line.trim_start().starts_with(marker))
}

fn is_text_or_lock_file(file: &TreePath) -> bool {
    [".md", ".txt", ".rst", ".lock"].iter().any(|extension| file.file_name().ends_with(extension))
}

/// Whether `file` defines or documents variables, which does not count as using them.
fn only_lists_variables(state: &State, file: &TreePath) -> bool {
    is_template(file)
        || (state.files.contains_key(file) && is_dotenv(file))
        || file.file_name() == SETTINGS_FILE
        || file.file_name() == "environment.json"
}
