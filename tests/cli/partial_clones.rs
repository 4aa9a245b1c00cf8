//! Scans in a clone that lacks blobs or trees.

use crate::sandbox::{Run, Sandbox, column, github_token};

const FILTERS: [&str; 3] = ["blob:none", "blob:limit=1k", "tree:0"];

/// A repository whose only secret is in an old version of `src/old.txt`.
fn origin() -> Sandbox {
    let origin = Sandbox::new("");
    origin.git(["config", "uploadpack.allowFilter", "true"]);
    let padding = "text\n".repeat(300);
    for text in [&github_token("old"), "removed", "newest"] {
        origin.write("src/old.txt", format!("{padding}{text}\n"));
        origin.commit_all();
    }
    origin
}

fn clone(origin: &Sandbox, filter: &str) -> Sandbox {
    let (url, directory) = (format!("file://{}", origin.dir.display()), format!("../{filter}"));
    origin.git(["clone", "-q", "-o", "upstream", &format!("--filter={filter}"), &url, &directory]);
    origin.at(directory)
}

fn missing_objects(clone: &Sandbox) -> String {
    clone.git(["rev-list", "--objects", "--all", "--missing=print", "--quiet"]).stdout
}

/// Puts a `git` first on PATH that fetches missing objects, as git did before it had this variable.
fn ignore_no_lazy_fetch(project: &Sandbox) {
    project.sh(r#"git=$(command -v git)
        printf '#!/bin/sh\nunset GIT_NO_LAZY_FETCH\nexec "%s" "$@"\n' "$git" > ~/bin/git
        chmod +x ~/bin/git"#);
}

/// Runs `git-env` directly, because `git env` puts git's own directory first on PATH.
fn scan(clone: &Sandbox, arguments: &[&str]) -> Run {
    clone.try_run(env!("CARGO_BIN_EXE_git-env"), [&["scan"], arguments].concat())
}

#[test]
fn history_scans_what_is_there_and_says_what_to_fetch() {
    for is_old_git in [false, true] {
        let origin = origin();
        if is_old_git {
            ignore_no_lazy_fetch(&origin);
        }
        for filter in FILTERS {
            let clone = clone(&origin, filter);
            let missing = missing_objects(&clone);
            let count = if filter == "tree:0" { "at least 2 objects" } else { "2 objects" };
            let fetch = "git fetch --refetch --no-filter upstream";
            let run = scan(&clone, &["--history"]).exits(2);
            run.stderr_has(&format!("this clone lacks {count}")).stderr_has(fetch);

            clone.write("new.txt", github_token("new"));
            clone.commit_all();
            let report = scan(&clone, &["--history", "--json"]).exits(1).json();
            assert_eq!(column(&report["findings"], "path"), ["new.txt"]);
            let head = clone.git(["rev-parse", "HEAD"]).stdout;
            assert_eq!(column(&report["findings"], "commit"), [head.trim()]);
            let skipped = if filter == "tree:0" { "." } else { "src/old.txt" };
            assert_eq!(column(&report["skipped"], "path"), [skipped]);
            assert_eq!(missing_objects(&clone), missing, "{filter}: something was fetched");

            clone.sh(fetch);
            let report = scan(&clone, &["--history", "--json"]).exits(1).json();
            assert_eq!(column(&report["findings"], "path"), ["new.txt", "src/old.txt"]);
            assert_eq!(report["skipped"], serde_json::json!([]));
        }
    }
}

#[test]
fn the_hooks_block_secrets_and_pass_other_work() {
    let origin = origin();
    for (branch, filter) in ["a", "b", "c"].into_iter().zip(FILTERS) {
        let clone = clone(&origin, filter);
        clone.git_env(["hook", "install"]);
        let push = ["push", "-q", "upstream", &format!("HEAD:refs/heads/{branch}")];
        clone.append("src/old.txt", format!("{branch}\n"));
        clone.commit_all();
        clone.git(push);

        clone.append("src/old.txt", github_token("new"));
        let commit = clone.try_git_with_identity(["commit", "-qam", "leak"]);
        commit.exits(1).stderr_has("github-token");
        clone.git_with_identity(["commit", "-qam", "leak", "--no-verify"]);
        clone.try_git(push).exits(1).stdout_has("github-token");
    }
}

#[test]
fn a_staged_blob_that_only_the_remote_has_does_not_hide_the_others() {
    for is_old_git in [false, true] {
        let origin = origin();
        if is_old_git {
            ignore_no_lazy_fetch(&origin);
        }
        let clone = clone(&origin, "blob:none");
        // A merge stages such a blob for a file outside a sparse checkout.
        let blob = origin.git(["rev-parse", "HEAD~:src/old.txt"]).stdout;
        clone.sh(&format!(
            "printf '100644 {}\\ta.txt' | git update-index --index-info",
            blob.trim()
        ));
        let missing = missing_objects(&clone);
        scan(&clone, &["--staged"]).exits(0).stderr_has("not scanned: a.txt");

        clone.write("z.txt", github_token("new"));
        clone.git(["add", "z.txt"]);
        scan(&clone, &["--staged"]).exits(1).stdout_has("z.txt:1");
        assert_eq!(missing_objects(&clone), missing);
    }
}

#[test]
fn a_blob_that_a_full_clone_has_lost_makes_the_scan_incomplete() {
    let project = origin();
    let lose = |name: &str| {
        let blob = project.git(["rev-parse", name]).stdout;
        project.remove(&format!(".git/objects/{}/{}", &blob[..2], blob[2..].trim()));
    };
    lose("HEAD~:src/old.txt");
    scan(&project, &["--history"]).exits(1).stdout_has("src/old.txt:301");
    lose("HEAD~2:src/old.txt");
    scan(&project, &["--history"]).exits(2).stderr_has("lacks 2 objects").stderr_has("git fsck");

    project.write("new.txt", "new");
    project.git(["add", "new.txt"]);
    lose(":new.txt");
    scan(&project, &["--staged", "--quiet"]).exits(2).stderr_has("not scanned: new.txt");
}
