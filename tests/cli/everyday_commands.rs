//! Transcripts of the everyday commands. The module of each command tests its details.

use crate::sandbox::Sandbox;

const ENV: &str =
    "# The backend.\nAPI_URL=http://localhost:3001\nAPI_TOKEN=plum-tree-1\nDEBUG=false\n";

#[test]
fn list_get_explain_and_show_mask_secrets() {
    let project = Sandbox::new(ENV);
    project.write(".env.local", "DEBUG=true\n");
    insta::assert_snapshot!(project.transcript(&[
        "git env list",
        "git env get API_URL",
        "git env get API_TOKEN",
        "git env get API_TOKEN --reveal",
        "git env explain DEBUG",
        "git env show .env",
    ]), @"
    $ git env list
    [stdout]
    .env        API_TOKEN=***redacted***
    .env        API_URL=http://localhost:3001
    .env.local  DEBUG=true
    [exit 0]

    $ git env get API_URL
    [stdout]
    http://localhost:3001
    [exit 0]

    $ git env get API_TOKEN
    [stderr]
    error: API_TOKEN is a secret, and is not shown
    hint: print it with `git env get API_TOKEN --reveal`
    [exit 1]

    $ git env get API_TOKEN --reveal
    [stdout]
    plum-tree-1
    [exit 0]

    $ git env explain DEBUG
    [stdout]
    DEBUG=true
      from .env.local:1, in environment development
      overrides .env:4: DEBUG=false
    [exit 0]

    $ git env show .env
    [stdout]
    # The backend.
    API_URL=http://localhost:3001
    API_TOKEN=***redacted***
    DEBUG=false
    [exit 0]
    ");
}

#[test]
fn a_change_is_staged_applied_and_undone() {
    let project = Sandbox::new(ENV);
    insta::assert_snapshot!(project.transcript(&[
        "git env unset DEBUG",
        "git env diff",
        "git env apply",
        "git env undo",
        "git env undo",
    ]), @"
    $ git env unset DEBUG
    [stdout]
    --- a/.env
    +++ b/.env
    @@ -1,4 +1,3 @@
     # The backend.
     API_URL=http://localhost:3001
     API_TOKEN=***redacted***
    -DEBUG=false
    [stderr]
    staged 1 change to .env
    hint: write it with `git env apply`, or discard it with `git env reset`
    [exit 0]

    $ git env diff
    [stdout]
    --- a/.env
    +++ b/.env
    @@ -1,4 +1,3 @@
     # The backend.
     API_URL=http://localhost:3001
     API_TOKEN=***redacted***
    -DEBUG=false
    [exit 0]

    $ git env apply
    [stdout]
    --- a/.env
    +++ b/.env
    @@ -1,4 +1,3 @@
     # The backend.
     API_URL=http://localhost:3001
     API_TOKEN=***redacted***
    -DEBUG=false
    [stderr]
    applied 1 change to .env
    hint: revert the change with `git env undo`
    [exit 0]

    $ git env undo
    [stdout]
    --- a/.env
    +++ b/.env
    @@ -1,3 +1,4 @@
     # The backend.
     API_URL=http://localhost:3001
     API_TOKEN=***redacted***
    +DEBUG=false
    [stderr]
    applied 1 change to .env
    [exit 0]

    $ git env undo
    [stderr]
    error: there is no change to undo
    hint: to revert a manual edit, run `git env undo ID`; `git env log` shows the ids
    [exit 1]
    ");
    assert_eq!(project.read(".env"), ENV);
}

#[test]
fn reset_drops_a_staged_change() {
    let project = Sandbox::new(ENV);
    project.git_env(["set", "DEBUG=true"]);
    insta::assert_snapshot!(project.transcript(&[
        "git env reset",
        "git env status",
        "git env apply",
    ]), @"
    $ git env reset
    [stderr]
    discarded 1 staged change: DEBUG
    [exit 0]

    $ git env status
    [stdout]
    Environment development: .env
    Nothing staged; no manual edits
    [exit 0]

    $ git env apply
    [stderr]
    note: nothing is staged
    nothing to change
    [exit 0]
    ");
    assert_eq!(project.read(".env"), ENV);
}

#[test]
fn run_and_export_pass_the_variables_on() {
    let project = Sandbox::new(ENV);
    insta::assert_snapshot!(project.transcript(&[
        "git env run -- printenv API_URL",
        "git env run --redact -- printenv API_TOKEN",
        "git env run -- false",
        "git env export --no-secrets",
    ]), @"
    $ git env run -- printenv API_URL
    [stdout]
    http://localhost:3001
    [exit 0]

    $ git env run --redact -- printenv API_TOKEN
    [stdout]
    ***redacted***
    [exit 0]

    $ git env run -- false
    [exit 1]

    $ git env export --no-secrets
    [stdout]
    API_URL=http://localhost:3001
    DEBUG=false
    [exit 0]
    ");
}

#[test]
fn a_snapshot_brings_back_a_deleted_file() {
    let project = Sandbox::new(ENV);
    insta::assert_snapshot!(project.transcript(&[
        "git env snapshot create working",
        "rm .env",
        "git env snapshot restore working",
    ]), @"
    $ git env snapshot create working
    [stdout]
    SNAPSHOT
    [stderr]
    saved 1 file: .env
    [exit 0]

    $ rm .env
    [exit 0]

    $ git env snapshot restore working
    [stdout]
    --- /dev/null
    +++ b/.env
    @@ -0,0 +1,4 @@
    +# The backend.
    +API_URL=http://localhost:3001
    +API_TOKEN=***redacted***
    +DEBUG=false
    [stderr]
    applied 3 changes to .env from SNAPSHOT
    hint: revert the change with `git env undo`
    [exit 0]
    ");
    assert_eq!(project.read(".env"), ENV);
}

#[test]
fn an_empty_result_says_why_it_is_empty() {
    insta::assert_snapshot!(Sandbox::new(ENV).transcript(&[
        "git env list OTHER",
        "git env log .env",
        "git env diff --staged",
        "git env service stop",
        "git env get DEBUG -e qa",
    ]));
}
