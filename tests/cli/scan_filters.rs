//! `scan` of files that the real Git LFS and git-crypt store in another form.

use crate::hook_managers::pushed_project;
use crate::sandbox::{Sandbox, github_token};
use crate::scan_archives::scan;

fn only(findings: &[&str]) -> (Vec<String>, Vec<String>) {
    (findings.iter().map(|finding| finding.to_string()).collect(), Vec::new())
}

#[test]
#[ignore = "needs git-lfs"]
fn an_lfs_pointer_leads_to_the_local_object() {
    for (setting, store) in [("true", "lfs"), ("git config lfs.storage other", "other")] {
        let main = pushed_project();
        main.sh(&format!("{setting}; git lfs install; git lfs track '*.sql' '*.tgz'"));
        main.commit_all();
        main.git_env(["hook", "install"]);
        main.git(["worktree", "add", "-q", "../linked"]);
        let project = main.at("../linked");
        project.write("dump.sql", github_token("dump"));
        project.sh("tar czf a.tgz dump.sql && git add .");
        project.git(["show", ":dump.sql"]).stdout_has("oid sha256:");
        let both = only(&["a.tgz!/dump.sql", "dump.sql"]);
        assert_eq!(scan(&project, &["--staged"]), both);
        project.git_with_identity(["commit", "-q", "--no-verify", "-m", "leak"]);
        assert_eq!(scan(&project, &["--history"]), both);
        project.try_git(["push", "origin", "HEAD"]).exits(1).stdout_has("a.tgz!/dump.sql:1");

        project.append("dump.sql", "\nThe secret above is not new.\n");
        project.git(["add", "."]);
        assert_eq!(scan(&project, &["--staged"]), only(&[]));
        project.sh("git show HEAD:dump.sql > dump.sql; git show HEAD:a.tgz > a.tgz");
        assert_eq!(scan(&project, &[]), both);

        let objects = format!(".git/{store}/objects");
        main.sh(&format!("for f in {objects}/*/*/*; do rm -f $f; echo cut > $f; done"));
        project.try_git_env(["scan"]).exits(2).stderr_has("`git lfs fsck`");
        main.run("rm", ["-r", &objects]);
        let named =
            "a.tgz, dump.sql: their Git LFS objects are not downloaded; run `git lfs fetch`";
        project.git_env(["scan"]).stderr_has(named).stderr_has("2 files not scanned");
        project.git_env(["scan", "--history", "--quiet"]).stderr_has(named);
    }
}

#[test]
#[ignore = "needs git-crypt"]
fn a_git_crypt_file_is_skipped_only_if_git_stores_it_encrypted() {
    let project = Sandbox::new("");
    project.write("early.key", github_token("early"));
    project.commit_all();
    project.write(".gitattributes", "*.key filter=git-crypt\n");
    project.write("a.key", github_token("a"));
    project.write("b.txt", github_token("b"));
    let all = only(&["a.key", "b.txt", "early.key"]);
    assert_eq!(scan(&project, &[]), all);

    project.run("git-crypt", ["init"]);
    let (found, skipped) = scan(&project, &[]);
    assert_eq!(found, ["b.txt", "early.key"], "git already has early.key in clear");
    assert_eq!(skipped, ["a.key: git stores it encrypted by git-crypt"]);
    project.sh("git add --renormalize early.key && git add a.key");
    assert_eq!(scan(&project, &[]).0, ["b.txt"]);

    project.git(["init", "-q", "nested"]);
    project.write("nested/c.key", github_token("c"));
    assert_eq!(scan(&project, &["nested/c.key"]), only(&["nested/c.key"]));
    project.run("rm", ["-rf", "nested"]);

    project.git(["config", "filter.git-crypt.required", "false"]);
    assert_eq!(scan(&project, &[]), all);
    project.git(["config", "filter.git-crypt.required", "true"]);
    project.git(["config", "filter.git-crypt.clean", "cat"]);
    assert_eq!(scan(&project, &[]), all);
}
