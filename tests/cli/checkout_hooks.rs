//! What the hooks record and print around checkouts, merges and rebases.

use serde_json::json;

use crate::sandbox::{Run, Sandbox, column};

pub const MINE: &str = "A=1\nTOKEN=plum-tree-1\n";
const THEIRS: &str = "A=theirs\n";
pub const LACKS_B: &str = "your config lacks B from .env.example; run `git env template fill`\n";

/// A project with a git identity and one commit, whose ignored `.env` is `MINE`.
pub fn committed_project() -> Sandbox {
    let project = Sandbox::new(MINE);
    project.sh("git config --global user.name t && git config --global user.email t@example.com");
    project.write("src/app.txt", "first\n");
    project.commit_all();
    project
}

/// Adds a branch with one commit that writes `files`. The user's `.env` stays as it is.
pub fn add_branch(project: &Sandbox, name: &str, files: &[(&str, &str)]) {
    let git = "git -c core.hooksPath=/dev/null";
    project.sh(&format!("{git} worktree add -q -b {name} ../{name}"));
    let tree = project.at(format!("../{name}"));
    files.iter().for_each(|(path, content)| tree.write(path, content));
    tree.sh(&format!("git add -Af && {git} commit -qm {name}"));
    project.git(["worktree", "remove", &format!("../{name}")]);
}

/// The branch `side` tracks `.env`. With `is_diverged`, `main` has a commit that `side` lacks.
fn with_tracked_env_on_side(is_diverged: bool) -> Sandbox {
    let project = committed_project();
    add_branch(&project, "side", &[(".env", THEIRS), ("src/app.txt", "side\n")]);
    add_branch(&project, "earlier", &[("earlier.txt", "")]);
    if is_diverged {
        project.write("main.txt", "");
        project.commit_all();
    }
    project.git(["tag", "start"]);
    project.git_env(["hook", "install"]);
    project
}

fn commit_id(project: &Sandbox, name: &str) -> String {
    project.git(["rev-parse", name]).stdout.trim().to_owned()
}

/// The restore command that git's output suggests.
#[track_caller]
pub fn suggested_command(output: &Run) -> String {
    let text = output.both_streams();
    assert!(!text.contains("plum-tree"), "{text}");
    let command = text.split('`').find(|part| part.starts_with("git env restore"));
    format!("{} --yes", command.unwrap_or_else(|| panic!("no command in: {text}")))
}

/// Runs `overwrite` in a subdirectory. Checks the note, the log entry with `commit`, and that the
/// suggested command brings the file back, both at once and after `leave`.
#[track_caller]
fn assert_comes_back(set_up: impl Fn() -> Sandbox, overwrite: &str, commit: &str, leave: &str) {
    for leaves in [false, true] {
        let project = set_up();
        let below = project.at("src");
        let output = below.sh(overwrite);
        let notes = output.stderr.matches("git has overwritten your ignored .env").count();
        assert_eq!(notes, 1, "{overwrite}: {}", output.stderr);
        assert_eq!(project.read(".env"), THEIRS);
        let entries = project.git_env_json(["log"])["entries"].clone();
        assert_eq!(column(&entries, "operation"), ["git"], "{overwrite}");
        assert_eq!(entries[0]["commit"], commit_id(&project, commit), "{overwrite}");

        let mut command = suggested_command(&output);
        if leaves {
            project.sh(leave);
            assert!(!project.has(".env"));
            command = command.replace(" --allow tracked", "");
        }
        below.sh(&command);
        assert_eq!(project.read(".env"), MINE, "{overwrite}");
    }
}

const RESET: &str = "git reset -q --hard start";

#[test]
fn a_file_that_a_checkout_overwrote_comes_back() {
    for command in ["git checkout -q side", "git switch -q side"] {
        assert_comes_back(|| with_tracked_env_on_side(false), command, "side", "git switch main");
    }
}

#[test]
fn a_file_that_a_pull_or_a_merge_overwrote_comes_back() {
    assert_comes_back(|| with_tracked_env_on_side(false), "git pull -q . side", "side", RESET);
    assert_comes_back(|| with_tracked_env_on_side(true), "git merge side -m m", "HEAD", RESET);
    assert_comes_back(|| with_tracked_env_on_side(true), "git merge --squash side", "side", RESET);
}

#[test]
fn a_file_that_a_conflicted_merge_overwrote_comes_back() {
    let set_up = || {
        let project = with_tracked_env_on_side(false);
        project.write("src/app.txt", "main\n");
        project.commit_all();
        project
    };
    let merge = "! git merge side && echo both > app.txt && git commit -qam merged";
    assert_comes_back(set_up, merge, "side", RESET);
}

#[test]
fn a_file_that_a_rebase_overwrote_comes_back() {
    for command in ["git rebase side", "git rebase --apply side", "git pull --rebase . side"] {
        assert_comes_back(|| with_tracked_env_on_side(true), command, "side", RESET);
    }
}

#[test]
fn leaving_the_branch_says_how_to_get_the_file_back() {
    let project = with_tracked_env_on_side(false);
    project.write(".env.example", "A=\n");
    project.git(["checkout", "-q", "side"]);
    let output = project.git(["checkout", "-q", "main"]).stderr_has("your ignored .env is missing");
    assert!(!output.stderr.contains("template fill"), "{output}");
    project.sh(&suggested_command(&output));
    assert_eq!(project.read(".env"), MINE);
}

#[test]
fn an_edit_that_only_a_hook_saw_comes_back() {
    for command in ["git rebase side", "git checkout -q earlier && git checkout -q side"] {
        let project = with_tracked_env_on_side(true);
        project.write(".env", "A=edited\n");
        project.sh(&suggested_command(&project.sh(command)));
        assert_eq!(project.read(".env"), "A=edited\n");
    }
}

#[test]
fn the_hooks_print_nothing_else() {
    let project = with_tracked_env_on_side(true);
    project.write(".env.local", "not a line of dotenv '\n");
    project.write(".env", "A=edited\n");
    for command in [
        "git checkout -q earlier",
        "git checkout -q -- src",
        "git rebase -q main",
        "git commit -q --amend --no-verify -m again",
        "git checkout -q main && git merge -q earlier",
    ] {
        assert_eq!(project.sh(command).both_streams(), "", "{command}");
    }
    assert_eq!(column(&project.git_env_json(["log"])["entries"], "operation"), ["hand_edit"]);
}

/// The branch `side` has a template with the new key `B`.
pub fn add_template_branch(project: &Sandbox) {
    add_branch(project, "side", &[(".env.example", "A=\nB=2\n"), ("src/app.txt", "side\n")]);
}

#[test]
fn the_new_keys_of_a_template_are_named_once() {
    let two_commits = "for name in a b; do touch $name; git add $name; git commit -qm $name; done";
    let conflict = "echo main > src/app.txt && git commit -qam main";
    for (prepare, command) in [
        ("true", "git checkout -q side"),
        ("true", "git pull -q . side"),
        ("true", "git rebase -q side"),
        (two_commits, "git merge -q side -m merged"),
        (two_commits, "git merge -q --squash side >/dev/null"),
        (two_commits, "git rebase -q side"),
        (two_commits, "git rebase -q --apply side"),
        (conflict, "git merge side >/dev/null; echo both > src/app.txt; git commit -qam merged"),
    ] {
        let project = committed_project();
        add_template_branch(&project);
        project.sh(prepare);
        project.git_env(["hook", "install"]);
        let output = project.sh(command).stderr;
        let notes: Vec<_> = output.lines().filter(|line| !line.contains("went well")).collect();
        assert_eq!(notes, [format!("note: {}", LACKS_B.trim_end())], "{command}");
    }
}

#[test]
fn status_names_the_same_keys_until_they_are_filled() {
    let project = committed_project();
    add_template_branch(&project);
    project.git_env(["hook", "install"]);
    project.git(["checkout", "-q", "side"]);
    assert_eq!(project.sh("git checkout -qb same && git checkout -q -- src").both_streams(), "");
    project.git_env(["status"]).stdout_has(LACKS_B);
    let missing_keys = || project.git_env_json(["status"])["missing_keys"].clone();
    assert_eq!(missing_keys(), json!([{"template": ".env.example", "variables": ["B"]}]));

    for step in [["template", "fill"], ["apply", "--yes"]] {
        project.git_env(step);
        assert_eq!(missing_keys(), json!([]));
        assert_eq!(project.sh("git switch -q main && git switch -q side").both_streams(), "");
    }
}

#[test]
fn status_does_not_suggest_the_template_for_a_deleted_file() {
    let project = committed_project();
    project.write(".env.example", "A=\nB=\n");
    project.git_env(["status"]).stdout_has("template fill");
    project.remove(".env");
    let status = project.git_env(["status"]).stdout_has("git env restore");
    assert!(!status.both_streams().contains("template fill"), "{status}");
}

#[test]
fn a_rebase_does_not_name_a_key_that_its_own_commits_remove() {
    let project = committed_project();
    project.write(".env.example", "OLD=\n");
    project.commit_all();
    add_branch(&project, "side", &[("side.txt", "")]);
    project.write(".env.example", "A=\n");
    project.commit_all();
    project.git_env(["hook", "install"]);
    assert_eq!(project.git(["rebase", "-q", "side"]).both_streams(), "");
}

#[test]
fn one_line_covers_every_package_and_only_the_current_environment() {
    let project = committed_project();
    let templates = [
        ("api/.env.example", "A=\nPORT=1\nHOST=h\n"),
        ("web/.env.example", "URL=u\nSET=\n"),
        (".env.production.example", "ONLY_THERE=\n"),
    ];
    add_branch(&project, "side", &templates);
    project.write("web/.env.local", "SET=1\n");
    project.git_env(["hook", "install"]);
    assert_eq!(
        project.git(["checkout", "-q", "side"]).both_streams(),
        "note: your config lacks PORT, HOST from api/.env.example, and URL from web/.env.example; \
         run `git env template fill` at the root of the work tree\n"
    );
    project.at("web").git_env(["status"]).stdout_has("lacks URL from web/.env.example; run");
}

#[test]
fn a_key_in_the_encrypted_file_is_not_missing() {
    let project = committed_project();
    project.git_env(["encrypt", "--apply"]);
    project.commit_all();
    add_branch(&project, "side", &[(".env.example", "TOKEN=\nB=2\n")]);
    project.git_env(["hook", "install"]);
    assert_eq!(project.git(["checkout", "-q", "side"]).stderr, format!("note: {LACKS_B}"));
}

#[test]
fn invalid_settings_neither_fail_git_nor_stop_the_recording() {
    let project = with_tracked_env_on_side(false);
    project.write(".git-env.toml", "[broken");
    assert_eq!(project.git(["checkout", "-q", "earlier"]).both_streams(), "");
    let command = suggested_command(&project.git(["checkout", "-q", "side"]));
    project.remove(".git-env.toml");
    project.sh(&command);
    assert_eq!(project.read(".env"), MINE);
}

#[test]
fn a_held_lock_neither_blocks_git_nor_loses_the_file() {
    let project = with_tracked_env_on_side(false);
    let lock = std::fs::File::open(project.dir.join(".git/env/lock")).unwrap();
    lock.lock().unwrap();
    assert_eq!(project.git(["checkout", "-q", "side"]).both_streams(), "");
    lock.unlock().unwrap();
    project.sh(&suggested_command(&project.git_env(["status"])));
    assert_eq!(project.read(".env"), MINE);
}

#[test]
fn a_linked_work_tree_starts_its_history_once_it_has_a_config_file() {
    let project = with_tracked_env_on_side(false);
    project.git(["worktree", "add", "-q", "../linked"]);
    assert!(!project.has(".git/worktrees/linked/env"));
    let linked = project.at("../linked");
    linked.write(".env", "A=linked\n");
    linked.git(["checkout", "-q", "earlier"]);
    linked.sh(&suggested_command(&linked.git(["checkout", "-q", "side"])));
    assert_eq!((linked.read(".env"), project.read(".env")), ("A=linked\n".into(), MINE.into()));
}
