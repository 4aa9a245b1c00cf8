//! Bad input gets an error that names the cause, quotes no secret, and changes nothing.

use crate::sandbox::Sandbox;

#[test]
fn running_outside_a_work_tree_is_an_error() {
    insta::assert_snapshot!(Sandbox::empty().transcript(&[
        "git env log",
        "git env set A=1 --json",
        "git init -q && cd .git && git env",
    ]), @r#"
    $ git env log
    [stderr]
    error: this directory is not inside a git repository
    hint: go to your project, or create a repository here with `git init`; `run`, `get`, `list`, `export`, `check`, `explain` and `show` also work without git
    [exit 2]

    $ git env set A=1 --json
    [stdout]
    {
      "error": {
        "hint": "go to your project, or create a repository here with `git init`; `run`, `get`, `list`, `export`, `check`, `explain` and `show` also work without git",
        "kind": "not_a_repository",
        "message": "this directory is not inside a git repository"
      }
    }
    [exit 2]

    $ git init -q && cd .git && git env
    [stderr]
    error: this directory is not inside a work tree
    hint: go to a work tree; git env does not work in .git or in a bare repository
    [exit 2]
    "#);
}

#[test]
fn an_unterminated_quote_is_reported_with_its_line() {
    let broken = "A=1\nTOKEN=\"plum-tree-1\nB=2\n";
    let project = Sandbox::new(broken);
    insta::assert_snapshot!(project.transcript(&["git env set A=2 --apply", "git env status"]), @"
    $ git env set A=2 --apply
    [stderr]
    error: .env:2: the value of TOKEN has no closing quote
    hint: add the closing quote, or restore an earlier version with `git env restore`
    [exit 2]

    $ git env status
    [stdout]
    Environment development: .env
    [stderr]
    error: .env:2: the value of TOKEN has no closing quote
    hint: add the closing quote, or restore an earlier version with `git env restore`
    [exit 2]
    ");
    for command in [
        &["list"][..],
        &["get", "A"],
        &["explain", "A"],
        &["unset", "A"],
        &["use", "test"],
        &["set", "A=2", "--temporary"],
    ] {
        project
            .try_git_env(command)
            .exits(2)
            .stderr_has(".env:2: the value of TOKEN has no closing quote");
    }
    assert_eq!(project.read(".env"), broken);
}

#[test]
fn a_file_that_cannot_be_changed_is_reported_with_the_reason() {
    let project = Sandbox::new("A=1\n");
    project.write("big.env", vec![b'#'; (32 << 20) + 1]);
    project.write("binary.env", b"A=1\n\0\x01");
    insta::assert_snapshot!(project.transcript(&[
        "git env set A=2 > /dev/null 2>&1; chmod a-w .env; git env apply",
        "git env set -f ../.env A=2",
        "git env set -f .git/config A=2",
        "git env set -f app.xml A=2",
        "git env set -f big.env A=2",
        "git env set -f binary.env A=2",
    ]), @"
    $ git env set A=2 > /dev/null 2>&1; chmod a-w .env; git env apply
    [stderr]
    error: .env is read-only; nothing was changed
    hint: make the file writable with `chmod u+w ~/project/.env`
    [exit 1]

    $ git env set -f ../.env A=2
    [stderr]
    error: ../.env is outside the work tree
    [exit 2]

    $ git env set -f .git/config A=2
    [stderr]
    error: .git/config is outside the work tree
    [exit 2]

    $ git env set -f app.xml A=2
    [stderr]
    error: app.xml is not a dotenv, JSON, YAML, TOML, properties or INI file
    hint: the file name selects the format: .env, .env.NAME, NAME.env, *.json, *.jsonc, *.yaml, *.yml, *.toml, *.properties, *.ini or *.cfg
    [exit 2]

    $ git env set -f big.env A=2
    [stderr]
    error: ~/project/big.env is larger than the limit of 32 MB
    [exit 2]

    $ git env set -f binary.env A=2
    [stderr]
    error: binary.env is not text in UTF-8, UTF-16 or Latin-1
    hint: save the file as UTF-8, or restore an earlier version with `git env restore`
    [exit 2]
    ");
    assert_eq!(project.read(".env"), "A=1\n");
    project.run("chmod", ["u+w", ".env"]);
    project.git_env(["apply"]);
    assert_eq!(project.read(".env"), "A=2\n");
}

#[test]
fn invalid_settings_are_reported_with_their_line() {
    let project = Sandbox::new("A=1\n");
    project.run("ln", ["-s", "..", "way-out"]);
    let outcome = |settings: &str| {
        project.write(".git-env.toml", settings);
        let run = project.try_git_env(["set", "A=2", "--apply"]).exits(2);
        assert_eq!(run.stdout, "");
        run.stderr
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
    error: .git-env.toml:3: the type of a check must be http, tcp, log_pattern, process or none
    hint: did you mean http?
    error: .git-env.toml:3: a port is a number up to 65535, or a string with a reference
    error: .git-env.toml:3: expected a length of time, such as "500ms", "30s" or "7d"
    error: .git-env.toml:1: a name must be 1 to 64 letters, digits, `_`, `-` or `.`, and must not start with `-` or `.`
    error: .git-env.toml:2: this line has a no-break space (U+00A0); replace it with a normal space
    "#);
    assert_eq!(project.read(".env"), "A=1\n");
}

#[test]
fn an_unknown_name_gets_a_suggestion() {
    let (project, _) = Sandbox::with_server("DB_HOST=db\n");
    project.git_env(["snapshot", "create", "before-upgrade"]);
    project.git_env(["set", "DB_HOST=x"]);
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
    ]), @"
    $ git env get DB_HSOT
    [stderr]
    error: DB_HSOT is not set
    hint: did you mean DB_HOST?
    [exit 1]

    $ git env explain db_host
    [stderr]
    error: db_host is not set
    hint: did you mean DB_HOST?
    [exit 1]

    $ git env unset DBHOST
    [stderr]
    error: DBHOST is not set in .env
    hint: did you mean DB_HOST?
    [exit 1]

    $ git env reset DB_HOTS
    [stderr]
    error: no change to DB_HOTS is staged
    hint: did you mean DB_HOST?
    [exit 1]

    $ git env backup purge DB_HOS
    [stderr]
    error: DB_HOS is not in any backup, snapshot or earlier change
    hint: did you mean DB_HOST?
    [exit 1]

    $ git env service start wbe
    [stderr]
    error: there is no service named wbe
    hint: did you mean web?
    [exit 2]

    $ git env log -s database
    [stderr]
    error: there is no service named database
    hint: services declared in .git-env.toml: web
    [exit 2]

    $ git env snapshot restore before-upgarde
    [stderr]
    error: there is no snapshot before-upgarde
    hint: did you mean before-upgrade?
    [exit 2]

    $ git env backup restore .evn
    [stderr]
    error: there is no backup .evn
    hint: did you mean .env?
    [exit 2]

    $ git env list -f .evn
    [stderr]
    error: there is no file .evn
    hint: did you mean .env?
    [exit 2]

    $ git env use ../x
    [stderr]
    error: invalid environment name
    hint: use letters, digits, `_` and `-`; names such as `example` and `bak` are reserved for templates and copies
    [exit 2]

    $ git env aply
    [stderr]
    error: `aply` is not a `git env` command
    hint: did you mean `git env apply`?
    [exit 2]

    $ git env set A=1 --restrat
    [stderr]
    error: `git env set` has no option `--restrat`
    hint: did you mean `--restart`?
    [exit 2]
    ");
}

#[test]
fn a_value_in_the_wrong_argument_is_not_printed() {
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
    [stderr]
    error: argument 2 of `set` has no `=`; nothing was changed
    hint: write KEY=VALUE with no spaces around `=`, and quote a value that has spaces
    [exit 2]

    $ git env set TOKEN=plum tree
    [stderr]
    error: argument 2 of `set` has no `=`; nothing was changed
    hint: write KEY=VALUE with no spaces around `=`, and quote a value that has spaces
    [exit 2]

    $ git env set 'TO KEN=plum-tree-2'
    [stderr]
    error: argument 1 does not start with the name of a variable
    hint: a variable name consists of letters, digits, `_`, `.` and `-`, as in `git env set API_URL=http://localhost`
    [exit 2]

    $ git env get TOKEN plum-tree-2
    [stderr]
    error: argument 2 of `get` is not expected
    hint: usage: git env get [OPTIONS] <KEY>
    [exit 2]

    $ git env get TOKEN=plum-tree-2
    [stderr]
    error: ***redacted*** is not set
    [exit 1]

    $ git env get plum-tree-1
    [stderr]
    error: ***redacted*** is not set
    [exit 1]

    $ git env TOKEN=plum-tree-2
    [stderr]
    error: the argument `TOKEN=...` is not a `git env` command
    hint: run `git env -h` to list the commands
    [exit 2]

    $ true | git env set TOKEN
    [stderr]
    error: no value was given for TOKEN
    hint: write TOKEN=VALUE, pipe the value in, or make it empty with TOKEN=
    [exit 2]

    $ git env set 'TOKEN=***redacted***'
    [stderr]
    error: the value for TOKEN contains the placeholder of a redacted secret
    hint: give the real value; a redacted secret is left unchanged only when you replace the whole file, as `git env edit` does
    [exit 1]

    $ printf 'a\0b' | git env set TOKEN
    [stderr]
    error: the value for TOKEN contains a NUL byte, which is not allowed
    [exit 2]
    ");
    assert_eq!(project.git_env(["diff"]).stdout, "");
}

#[test]
fn a_closed_pipe_is_not_an_error_but_a_full_disk_is() {
    let project =
        Sandbox::new(&(0..9000).map(|n| format!("NAME_{n}=some value\n")).collect::<String>());
    assert_eq!(project.sh("git env list | head -1").stderr, "");
    if project.has("/dev/full") {
        project.try_sh("git env list > /dev/full").exits(2).stderr_has("cannot write the output");
    }
}
