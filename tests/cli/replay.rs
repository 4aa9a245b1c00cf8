//! `replay` stages logged changes again.

use crate::sandbox::{Sandbox, column};

#[test]
fn replay_by_correlation_id_stages_the_real_values_in_this_or_another_place() {
    let main = Sandbox::new("A=0\nGONE=1\n");
    main.write("app.yaml", "hosts:\n  - name: a\n  - name: b\npool: 1\n");
    main.commit_all();
    main.git(["worktree", "add", "-q", "../feature"]);
    main.git_env(["hub", "sync", "--all"]);
    for change in [
        &["set", "A=1", "TOKEN=plum tree$1"][..],
        &["set", "A=2"],
        &["unset", "GONE"],
        &["unset", "-f", "app.yaml", "hosts[1]"],
        &["set", "-f", "app.yaml", "pool=5", "more.x=y"],
    ] {
        main.git_env([change, &["--apply", "--correlation-id", "trial"]].concat());
    }
    let wanted = [".env", "app.yaml"].map(|file| main.read(file));
    main.git_env(["set", "OTHER=1", "--apply"]);
    main.git_env(["undo"]);
    main.git_env(["undo", "--correlation-id", "trial"]);

    assert!(
        !main
            .git_env(["replay", "--correlation-id", "trial"])
            .stderr_has("staged")
            .both_streams()
            .contains("plum")
    );
    assert_eq!(main.read(".env"), "A=0\nGONE=1\n");
    main.git_env(["apply"]);
    main.git_env(["replay", "--correlation-id", "trial", "--to", "feature"]);
    let feature = main.at("../feature");
    feature.git_env(["apply"]);
    feature.git_env(["replay", "--correlation-id", "trial"]).stderr_has("nothing to change");
    for tree in [&main, &feature] {
        assert_eq!([".env", "app.yaml"].map(|file| tree.read(file)), wanted);
    }
    main.try_git_env(["replay", "--correlation-id", "trail"])
        .exits(1)
        .stderr_has("did you mean trial?");
    main.try_git_env(["replay"]).exits(2);
}

#[test]
fn a_range_includes_both_ends() {
    let project = Sandbox::new("");
    project.sh("for key in A B C D; do git env set $key=1 --apply; done && git env set T=1 --temporary && : > .env");
    let ids = column(&project.git_env_json(["log"])["entries"], "id");
    // The newest entry is the manual edit that emptied the file. A range does not replay it.
    let id = |age: usize| ids[age + 1].as_str().unwrap();
    project.git_env(["replay", &format!("{}..{}", id(3), id(2)), "--apply"]);
    assert_eq!(project.read(".env"), "B=1\nC=1\n");
    project.git_env(["replay", &format!("{}..", id(1)), "--apply"]).stderr_has(
        "set temporary overrides or switched the environment; that part was not replayed",
    );
    assert_eq!(project.read(".env"), "B=1\nC=1\nD=1\n");
    project
        .try_git_env(["replay", &format!("{}..{}", id(2), id(3))])
        .exits(1)
        .stderr_has("the older change first");
}
