//! `replay` stages logged changes again.

use crate::sandbox::{Sandbox, column};

#[test]
fn tagged_changes_come_back_with_their_real_values_here_and_elsewhere() {
    let main = Sandbox::new("A=0\nGONE=1\n");
    main.write("app.yaml", "hosts:\n  - name: a\n  - name: b\npool: 1\n");
    main.commit_all();
    main.ok("git worktree add -q ../feature && git env hub sync --all");
    for change in [
        "set A=1 TOKEN='plum tree$1'",
        "set A=2",
        "unset GONE",
        "unset -f app.yaml 'hosts[1]'",
        "set -f app.yaml pool=5 more.x=y",
    ] {
        main.ok(&format!("git env {change} --apply --correlation-id trial"));
    }
    let wanted = [".env", "app.yaml"].map(|file| main.read(file));
    main.ok("git env set OTHER=1 --apply && git env undo && git env undo --correlation-id trial");

    assert!(
        !main.ok("git env replay --correlation-id trial").says("staged").all().contains("plum")
    );
    assert_eq!(main.read(".env"), "A=0\nGONE=1\n");
    main.ok("git env apply && git env replay --correlation-id trial --to feature");
    let feature = main.at("../feature");
    feature.ok("git env apply && git env replay --correlation-id trial").says("nothing to change");
    for tree in [&main, &feature] {
        assert_eq!([".env", "app.yaml"].map(|file| tree.read(file)), wanted);
    }
    main.sh("git env replay --correlation-id trail").exits(1).says("did you mean trial?");
    main.sh("git env replay").exits(2);
}

#[test]
fn a_range_takes_both_of_its_ends() {
    let project = Sandbox::new("");
    project.ok("for key in A B C D; do git env set $key=1 --apply; done && git env set T=1 --temporary && : > .env");
    let ids = column(&project.json("log")["entries"], "id");
    let id = |age: usize| ids[age].as_str().unwrap();
    project.ok(&format!("git env replay {}..{} --apply", id(3), id(2)));
    assert_eq!(project.read(".env"), "B=1\nC=1\n");
    project
        .ok(&format!("git env replay {}.. --apply", id(1)))
        .says("not replayed: temporary overrides");
    assert_eq!(project.read(".env"), "B=1\nC=1\nD=1\n");
    project.sh(&format!("git env replay {}..{}", id(2), id(3))).exits(1).says("the older first");
}
