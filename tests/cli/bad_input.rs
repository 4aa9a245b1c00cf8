//! Bad input gets an error that names the cause, quotes no secret, and changes nothing.

use crate::sandbox::Sandbox;

#[test]
fn outside_a_work_tree() {
    insta::assert_snapshot!(Sandbox::bare().transcript(&[
        "git env list",
        "git env set A=1 --json",
        "git init -q && cd .git && git env",
    ]), @r#"
    $ git env list
    error: this folder is not inside a git repository
    hint: go to your project, or make this folder one with `git init`
    [exit 2]
    $ git env set A=1 --json
    {
      "error": {
        "hint": "go to your project, or make this folder one with `git init`",
        "kind": "not_a_repository",
        "message": "this folder is not inside a git repository"
      }
    }
    [exit 2]
    $ git init -q && cd .git && git env
    error: this folder is not inside a work tree
    hint: config files live in a checkout, not in .git or a bare repository
    [exit 2]
    "#);
}

#[test]
fn an_unterminated_quote() {
    let broken = "A=1\nTOKEN=\"plum-tree-1\nB=2\n";
    let project = Sandbox::new(broken);
    insta::assert_snapshot!(project.transcript(&["git env set A=2 --apply", "git env status"]), @"
    $ git env set A=2 --apply
    error: .env:2: the quote that opens TOKEN is never closed
    hint: close it, or bring back an earlier version with `git env snapshot restore`
    [exit 2]
    $ git env status
    Environment development: .env
    error: .env:2: the quote that opens TOKEN is never closed
    hint: close it, or bring back an earlier version with `git env snapshot restore`
    [exit 2]
    ");
    for command in ["list", "get A", "explain A", "unset A", "use test", "set A=2 --temporary"] {
        project
            .sh(&format!("git env {command}"))
            .exits(2)
            .says(".env:2: the quote that opens TOKEN is never closed");
    }
    assert_eq!(project.read(".env"), broken);
}

#[test]
fn a_file_that_cannot_be_changed() {
    let project = Sandbox::new("A=1\n");
    project.write("big.env", vec![b'#'; (32 << 20) + 1]);
    project.write("binary.env", b"A=1\n\0\x01");
    insta::assert_snapshot!(project.transcript(&[
        "git env set A=2 > /dev/null 2>&1; chmod a-w .env; git env apply",
        "git env set -f ../.env A=2",
        "git env set -f .git/config A=2",
        "git env set -f app.ini A=2",
        "git env set -f big.env A=2",
        "git env set -f binary.env A=2",
    ]), @"
    $ git env set A=2 > /dev/null 2>&1; chmod a-w .env; git env apply
    error: .env is read-only; nothing was changed
    hint: make it writable with `chmod u+w ~/project/.env`
    [exit 1]
    $ git env set -f ../.env A=2
    error: ../.env is outside the work tree
    [exit 2]
    $ git env set -f .git/config A=2
    error: .git/config is outside the work tree
    [exit 2]
    $ git env set -f app.ini A=2
    error: app.ini is not a dotenv, JSON, YAML or TOML file
    hint: a file is known by its name: .env, .env.NAME, NAME.env, *.json, *.jsonc, *.yaml, *.yml or *.toml
    [exit 2]
    $ git env set -f big.env A=2
    error: ~/project/big.env is larger than the limit of 32 MB
    [exit 2]
    $ git env set -f binary.env A=2
    error: binary.env is not text in UTF-8, UTF-16 or Latin-1
    hint: save it as UTF-8, or bring back an earlier version with `git env snapshot restore`
    [exit 2]
    ");
    assert_eq!(project.read(".env"), "A=1\n");
    project.ok("chmod u+w .env && git env apply");
    assert_eq!(project.read(".env"), "A=2\n");
}

#[test]
fn broken_settings() {
    let project = Sandbox::new("A=1\n");
    project.ok("ln -s .. way-out");
    let outcome = |settings: &str| {
        project.write(".git-env.toml", settings);
        project.sh("git env set A=2 --apply").exits(2).all()
    };
    let outcomes = [
        "\n[services.web]\ncomand = \"x\"\n",
        "[services.web]\ndir = \".\"\n",
        "[services.web]\ncommand = \"plum-tree-1\n",
        "[vars]\nTOKEN = \"plum-tree-1\"\n",
        "files = \"plum-tree-1\"\n",
        "files = [\"../x\"]\n",
        "[services.web]\ncommand = \"x\"\ndir = \"way-out\"\n",
        "[services.web]\ncommand = \"x\"\nready = { type = \"htp\" }\n",
        "[services.web]\ncommand = \"x\"\nready = { type = \"tcp\", port = 99999 }\n",
        "[services.web]\ncommand = \"x\"\nstop_timeout = \"soon\"\n",
        "[services.\"../x\"]\ncommand = \"x\"\n",
        "\nenvironment\u{a0}= \"test\"\n",
    ];
    insta::assert_snapshot!(outcomes.map(outcome).concat(), @r#"
    error: .git-env.toml:3: unknown setting comand
    hint: did you mean command?
    error: .git-env.toml:1: the setting command is missing
    error: .git-env.toml:2: invalid basic string, expected `"`
    error: .git-env.toml:2: expected a table such as { secret = true }
    error: .git-env.toml:1: expected a list
    error: .git-env.toml:1: this path leads outside the work tree
    error: .git-env.toml:3: this path leads outside the work tree
    error: .git-env.toml:3: the type of a check is http, tcp, log_pattern, process or none
    hint: did you mean http?
    error: .git-env.toml:3: a port is a number up to 65535, or a string with a reference
    error: .git-env.toml:3: expected a length of time, such as "500ms", "30s" or "7d"
    error: .git-env.toml:1: a name is up to 64 letters, digits, `_`, `-` and `.`
    error: .git-env.toml:2: this line has a no-break space, as text from a web page does
    "#);
    assert_eq!(project.read(".env"), "A=1\n");
}

#[test]
fn an_unknown_name_gets_its_near_miss() {
    let (project, _) = Sandbox::with_server("DB_HOST=db\n");
    project.ok("git env snapshot create before-upgrade && git env set DB_HOST=x");
    insta::assert_snapshot!(project.transcript(&[
        "git env get DB_HSOT",
        "git env explain db_host",
        "git env unset DBHOST",
        "git env reset DB_HOTS",
        "git env backup purge DB_HOS",
        "git env service start wbe",
        "git env log -s database",
        "git env snapshot restore before-upgarde",
        "git env backup restore .evn",
        "git env list -f .evn",
        "git env use ../x",
        "git env aply",
        "git env set A=1 --restrat",
    ]), @r"
    $ git env get DB_HSOT
    error: DB_HSOT is not set
    hint: did you mean DB_HOST?
    [exit 1]
    $ git env explain db_host
    error: db_host is not set
    hint: did you mean DB_HOST?
    [exit 1]
    $ git env unset DBHOST
    error: DBHOST is not set in these layers
    hint: did you mean DB_HOST?
    [exit 1]
    $ git env reset DB_HOTS
    error: no change to DB_HOTS is staged
    hint: did you mean DB_HOST?
    [exit 1]
    $ git env backup purge DB_HOS
    error: no backup, snapshot or record holds DB_HOS
    hint: did you mean DB_HOST?
    [exit 1]
    $ git env service start wbe
    error: there is no service named wbe
    hint: did you mean web?
    [exit 2]
    $ git env log -s database
    error: there is no service named database
    hint: .git-env.toml declares web
    [exit 2]
    $ git env snapshot restore before-upgarde
    error: there is no snapshot before-upgarde
    hint: did you mean before-upgrade?
    [exit 2]
    $ git env backup restore .evn
    error: there is no backup .evn
    hint: did you mean .env?
    [exit 2]
    $ git env list -f .evn
    error: there is no file .evn
    hint: did you mean .env?
    [exit 2]
    $ git env use ../x
    error: that cannot be the name of an environment
    hint: use letters, digits, `_` and `-`; endings such as example or bak mark other files
    [exit 2]
    $ git env aply
    error: unrecognized subcommand 'aply'
    hint: some similar subcommands exist: 'replay', 'apply'
    [exit 2]
    $ git env set A=1 --restrat
    error: unexpected argument '--restrat' found
    hint: a similar argument exists: '--restart'
    [exit 2]
    ");
}

#[test]
fn a_value_in_the_wrong_place_is_not_repeated() {
    let project = Sandbox::new("TOKEN=plum-tree-1\n");
    insta::assert_snapshot!(project.transcript(&[
        "git env set TOKEN plum-tree-2",
        "git env set TOKEN=plum tree",
        "git env set 'TO KEN=plum-tree-2'",
        "git env get TOKEN plum-tree-2",
        "git env get TOKEN=plum-tree-2",
        "git env get plum-tree-1",
        "git env TOKEN=plum-tree-2",
        "true | git env set TOKEN",
        "git env set 'TOKEN=***redacted***'",
        "printf 'a\\0b' | git env set TOKEN",
    ]), @r"
    $ git env set TOKEN plum-tree-2
    error: an argument has no `=`; nothing was changed
    hint: write KEY=VALUE, in quotes if it has spaces; stdin can hold the value of one KEY
    [exit 2]
    $ git env set TOKEN=plum tree
    error: an argument has no `=`; nothing was changed
    hint: write KEY=VALUE, in quotes if it has spaces; stdin can hold the value of one KEY
    [exit 2]
    $ git env set 'TO KEN=plum-tree-2'
    error: argument 1 does not start with the name of a variable
    hint: a name is letters, digits, `_`, `.` and `-`, as in `git env set API_URL=http://localhost`
    [exit 2]
    $ git env get TOKEN plum-tree-2
    error: an argument is not expected here
    hint: git env get [OPTIONS] <KEY>
    [exit 2]
    $ git env get TOKEN=plum-tree-2
    error: ***redacted*** is not set
    [exit 1]
    $ git env get plum-tree-1
    error: ***redacted*** is not set
    [exit 1]
    $ git env TOKEN=plum-tree-2
    error: unrecognized subcommand '***redacted***'
    hint: git env [OPTIONS] [COMMAND]
    [exit 2]
    $ true | git env set TOKEN
    error: no value was given for TOKEN
    hint: write TOKEN=VALUE, pipe the value in, or make it empty with TOKEN=
    [exit 2]
    $ git env set 'TOKEN=***redacted***'
    error: the value for TOKEN holds the mask that stands for a secret
    hint: a mask keeps its value only where the whole file is written, as by `git env edit` or config_write
    [exit 1]
    $ printf 'a\0b' | git env set TOKEN
    error: the value for TOKEN holds a NUL byte, which no variable can
    [exit 2]
    ");
    assert_eq!(project.ok("git env diff").stdout, "");
}

#[test]
fn output_that_nobody_reads_is_no_error_but_a_full_disk_is() {
    let project =
        Sandbox::new(&(0..9000).map(|n| format!("NAME_{n}=some value\n")).collect::<String>());
    assert_eq!(project.ok("git env list | head -1").stderr, "");
    if project.has("/dev/full") {
        project.sh("git env list > /dev/full").exits(2).says("cannot write the output");
    }
}
