//! The keys that `snapshot list` names for each snapshot.

use serde_json::json;

use crate::sandbox::{Sandbox, column};

#[test]
fn a_snapshot_names_the_keys_of_the_change_that_it_was_taken_for() {
    let project = Sandbox::new("A=1\nTOKEN=plum-tree-1\n");
    project.git_env(["set", "A=2", "TOKEN=plum-tree-2", "--apply"]);
    project.git_env(["snapshot", "create", "named"]);
    project.append(".env", "B=1\n");
    project.git_env(["status"]);
    project.append(".env", "# A comment\n");

    insta::assert_snapshot!(project.transcript(&["git env snapshot list"]), @"
    $ git env snapshot list
    [stdout]
    SNAPSHOT  TIME  after manual edit  .env  .env
    SNAPSHOT  TIME  after manual edit  .env  B
    SNAPSHOT  TIME  named              .env
    SNAPSHOT  TIME  after set          .env  A, TOKEN
    SNAPSHOT  TIME  before set         .env  A, TOKEN
    [exit 0]
    ");
    let changes = column(&project.git_env_json(["snapshot", "list"])["snapshots"], "changes");
    assert_eq!(changes[1], json!([{"file": ".env", "variable": "B", "action": "added"}]));
    assert_eq!(changes[2], json!([]));
}
