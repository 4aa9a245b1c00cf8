//! Messages that must be safe to follow and to show.

use crate::sandbox::Sandbox;

#[test]
fn the_hint_that_declares_a_value_public_works_for_a_key_with_dots() {
    for (file, content) in [
        ("appsettings.Local.json", r#"{"Db": {"Password": "plum-tree-17"}}"#),
        ("application-local.properties", "spring.datasource.password=plum-tree-17\n"),
        ("local.ini", "[main db]\npassword = plum-tree-17\n"),
    ] {
        let project = Sandbox::new("");
        project.write(".gitignore", format!(".env\n{file}\n"));
        project.write(".git-env.toml", format!("files = [\"{file}\"]\n[vars]\n"));
        project.write(file, content);
        project.write("notes.txt", "see plum-tree-17\n");
        project.git(["add", "notes.txt"]);
        let refused = project.try_git_env(["scan", "--staged"]).exits(1).stderr;
        let line = refused.split('`').find(|part| part.ends_with("{ secret = false }"));
        project.append(".git-env.toml", line.expect(&refused));
        project.git_env(["scan", "--staged"]);
        project.git_env(["check"]);
    }
}

#[test]
fn a_panic_shows_its_place_and_no_text_of_a_file() {
    let project = Sandbox::new("NOTE=plum-tree-1\n");
    let run = project.try_sh("GIT_ENV_FAULT=panic:1 git env set A=1 --apply").exits(101);
    let output = run.stderr_has("at src/fs/fault.rs:").stderr_has("report it").both_streams();
    assert!(!output.contains("plum-tree"), "{output}");
}
