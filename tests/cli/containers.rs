//! The commands that only read work as an image runs them: without a repository, git or HOME, and
//! under any uid.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::process::Command;

use nix::unistd::geteuid;

use crate::sandbox::{OnePassword, Run, Sandbox, server_variable};

/// A uid with no passwd entry.
const STRANGER: u32 = 54321;

/// A monorepo with encrypted files, as a developer has it.
fn developers_clone() -> Sandbox {
    let project = Sandbox::new("API_TOKEN=plum-tree-1\nPORT=1\n");
    project.write(".git-env.toml", "[vars.PORT]\nrequired = true\n");
    project.write("apps/api/package.json", "{}");
    project.write("apps/api/.env", "HEADER=\"Bearer ${API_TOKEN}\"\n");
    project.git_env(["encrypt", "--apply"]);
    project.git_env(["set", "-f", ".env.production.encrypted", "API_TOKEN=plum-tree-2", "--apply"]);
    project.commit_all();
    project
}

/// A copy of the project, with a `git-env` and a shell beside it that any user can run.
struct Image {
    files: Sandbox,
    key: String,
}

impl Image {
    fn of(project: &Sandbox, then: &str) -> Self {
        let files = Sandbox::empty();
        files.run("cp", ["-R", &format!("{}/.", project.dir.display()), "."]);
        files.sh(&format!("{then}; mkdir ../tools; chmod -R a+rX .; chmod a+rx .. ../tools"));
        let (built, copy) = (env!("CARGO_BIN_EXE_git-env"), files.home.join("tools/git-env"));
        fs::hard_link(built, &copy).or_else(|_| fs::copy(built, &copy).map(drop)).unwrap();
        symlink("/bin/sh", files.home.join("tools/sh")).unwrap();
        let identity = project.home.join(".local/share/git-env/identity");
        Self { files, key: fs::read_to_string(identity).unwrap_or_default() }
    }

    /// A shell script with no git on its PATH, and a HOME that does not exist.
    fn script(&self, script: &str) -> Command {
        let mut command = self.files.command("/bin/sh");
        command.args(["-c", script]).env("GIT_ENV_KEY", &self.key);
        command.env("HOME", self.files.home.join("missing"));
        command.env("PATH", self.files.home.join("tools"));
        command
    }

    fn sh(&self, script: &str) -> Run {
        self.script(script).output().unwrap().into()
    }

    fn with_git(&self) -> &Self {
        let git = self.files.sh("command -v git").stdout;
        symlink(git.trim(), self.files.home.join("tools/git")).unwrap();
        self
    }

    fn listing(&self) -> String {
        self.files
            .sh("find .. -type f ! -name git-env -exec cksum {} + | sort; find .. | sort")
            .stdout
    }
}

const EVERY_COMMAND: &str = r#"set -e
    git-env run -- sh -c 'echo "run $API_TOKEN $PORT"'
    git-env run --redact -e production -- sh -c 'echo "redacted $API_TOKEN"'
    echo "get $(git-env get API_TOKEN -e production --reveal)"
    echo "package $(git-env get HEADER --reveal)"
    git-env list; git-env explain PORT; git-env show .env; git-env key show > /dev/null
    git-env export --reveal
    git-env check --code
    cd apps/api
    git-env run -- sh -c 'echo "api $HEADER"'"#;

#[track_caller]
fn assert_every_command_works(command: &mut Command) -> Run {
    let mut run = Run::from(command.output().unwrap()).exits(0);
    for line in [
        "run plum-tree-1 1\n",
        "redacted ***redacted***\n",
        "get plum-tree-2\n",
        "package Bearer plum-tree-1\n",
        "API_TOKEN=plum-tree-1\n",
        "api Bearer plum-tree-1\n",
    ] {
        run = run.stdout_has(line);
    }
    run
}

#[test]
fn every_reading_command_works_in_each_kind_of_image_and_writes_nothing() {
    let project = developers_clone();
    for (layout, has_git) in [
        ("rm -rf .git", false),
        ("rm -rf .git", true),
        ("rm -rf .git/env", false),
        ("rm -rf .git/env .git/objects", true),
        ("rm -rf .git .git-env.toml; echo 'gitdir: /gone' > .git", false),
        ("rm -rf .git .git-env.toml; echo 'gitdir: /gone' > .git", true),
    ] {
        println!("{layout}, with git: {has_git}");
        let image = Image::of(&project, layout);
        if has_git {
            image.with_git();
        }
        let before = image.listing();
        assert_every_command_works(&mut image.script(EVERY_COMMAND))
            .stderr_has("not checked without git");
        image.sh("git-env check --strict").exits(0);
        image.sh("git-env set PORT=2 --apply").exits(2).stderr_has("`run`, `get`, `list`");
        if !image.files.has(".git/HEAD") {
            assert_eq!(image.listing(), before);
        }
    }
    let image = Image::of(&project, "rm -rf .git/env");
    let before = image.listing();
    assert_every_command_works(&mut image.script(EVERY_COMMAND));
    assert_eq!(image.listing(), before);
}

#[test]
fn any_uid_reads_a_read_only_project_with_any_home() {
    let project = developers_clone();
    for (layout, has_git, trusts_owner) in [
        ("rm -rf .git", false, false),
        ("true", false, false),
        ("true", true, false),
        ("true", true, true),
        ("rm -rf .git/env", true, true),
    ] {
        let image = Image::of(&project, layout);
        if has_git {
            image.with_git();
        }
        image.files.sh("mkdir -m 500 ../closed; mkdir -m 555 ../read-only; chmod -R a-w .");
        let is_root = geteuid().is_root();
        if is_root {
            image.files.sh("test ! -d .git/env || chmod 700 .git/env");
        }
        let homes = ["closed/missing", "closed", "read-only"];
        let mut homes = Vec::from(homes.map(|name| Some(image.files.home.join(name))));
        // The user who runs the tests would have a real home directory.
        homes.extend(if is_root { vec![Some("/".into()), None] } else { vec![] });
        for home in homes {
            println!("{layout}, with git: {has_git}, safe: {trusts_owner}, HOME: {home:?}");
            let mut command = image.script(EVERY_COMMAND);
            command.env_remove("HOME").envs(home.map(|home| ("HOME", home)));
            if trusts_owner {
                command.env("GIT_CONFIG_COUNT", "1").env("GIT_CONFIG_KEY_0", "safe.directory");
                command.env("GIT_CONFIG_VALUE_0", "*");
            }
            if is_root {
                command.uid(STRANGER).gid(STRANGER);
            }
            assert_every_command_works(&mut command);
        }
        image.files.sh("chmod -R u+w . ../closed ../read-only");
    }
}

#[test]
fn another_owners_repository_runs_nothing_and_a_strangers_parent_is_refused() {
    if !geteuid().is_root() {
        return;
    }
    let image = Image::of(&developers_clone(), "git config core.fsmonitor 'echo > ran; false'");
    image.with_git().files.sh(&format!("chown -R {STRANGER} ."));
    let before = image.listing();
    assert_every_command_works(&mut image.script(EVERY_COMMAND));
    image.sh("git-env status").exits(2).stderr_has("safe.directory");
    assert_eq!(image.listing(), before);

    image.files.sh("mkdir mine");
    image.sh("cd mine && git-env get PORT").exits(2).stderr_has(".git belongs neither to you");
    image.files.sh("rm -rf .git");
    image.sh("cd mine && git-env get PORT").exits(2).stderr_has(".toml belongs neither to you");
}

#[test]
fn only_a_mark_makes_a_parent_directory_the_root() {
    let project = Sandbox::empty();
    project.write("../.env", "FROM_HOME=1\n");
    project.write(".env", "FROM_PARENT=1\n");
    project.write("app/.env", "OWN=1\n");
    project.write("app/node_modules/other/.env", "DEPENDENCY=1\n");
    project.write("empty/file", "");
    let app = project.at("app");
    assert_eq!(app.git_env(["export"]).stdout, "OWN=1\n");
    app.try_git_env(["get", "DEPENDENCY"]).exits(1);
    project
        .at("empty")
        .try_git_env(["run", "true"])
        .exits(2)
        .stderr_has("put a .git-env.toml there");
    project.write(".git-env.toml", "");
    assert_eq!(app.git_env(["export"]).stdout, "FROM_PARENT=1\nOWN=1\n");
}

#[test]
fn references_and_outside_files_need_the_consent_of_the_image() {
    let project = Sandbox::empty();
    let op = OnePassword::install(&project, &[("op://dev/db/password", "plum-tree-3")]);
    project.write(".git-env.toml", "[references]\ncache = \"1h\"\n");
    project.write(".env", "DB_PASSWORD=op://dev/db/password\n");
    project.try_git_env(["run", "--", "true"]).exits(1).stderr_has("GIT_ENV_ALLOW_REFERENCES");
    project.try_sh("GIT_ENV_ALLOW_REFERENCES=OTHER git env run -- true").exits(1);
    project.git_env(["reference", "list"]).stdout_has("not allowed");
    project.git_env(["check"]).stderr_has("GIT_ENV_ALLOW_REFERENCES");
    assert!(op.calls().is_empty());
    let allowed = "GIT_ENV_ALLOW_REFERENCES='X,DB_*' git env";
    project.sh(&format!("{allowed} run -- printenv DB_PASSWORD")).stdout_has("plum-tree-3");
    project.sh(&format!("{allowed} get DB_PASSWORD --reveal")).stdout_has("plum-tree-3");

    project.git(["config", "--global", "env.provider.own.command", "echo plum-{path}"]);
    project.write(".env", "DB_PASSWORD=ref+own://tree-4\n");
    project.sh(&format!("{allowed} get DB_PASSWORD --reveal")).stdout_has("plum-tree-4");

    project.write("../secrets/db", "plum-tree-5");
    project.write("../secrets/env", "LINKED=1\n");
    project.write(".env", "DB_PASSWORD=$file:../secrets/db\n");
    let allowed = "GIT_ENV_ALLOW_FILES=/other:$HOME/secrets git env";
    project.try_git_env(["run", "--", "true"]).exits(1).stderr_has("GIT_ENV_ALLOW_FILES=");
    project.sh(&format!("{allowed} run -- printenv DB_PASSWORD")).stdout_has("plum-tree-5");
    project.sh("ln -sf ../secrets/env .env");
    project.try_git_env(["get", "LINKED"]).exits(1).stderr_has("GIT_ENV_ALLOW_FILES=");
    project.sh(&format!("{allowed} get LINKED")).stdout_has("1");
    assert!(!project.has("../.local") && !project.has(".git"));
}

#[test]
fn a_clone_keeps_its_trusted_keys_and_its_audit_log_without_git() {
    let project = developers_clone();
    let without_git = |arguments: &str| project.try_sh(&format!("PATH=~/bin git-env {arguments}"));
    let reveals = || project.read(".git/env/audit.jsonl").matches("\"reveal\"").count();
    without_git("get API_TOKEN --reveal").exits(0).stdout_has("plum-tree-1");
    assert_eq!(reveals(), 1);

    let forger = Sandbox::new("API_TOKEN=forged-value-1\n");
    forger.git_env(["encrypt", "--apply"]);
    forger.git_env(["key", "add", "ada", project.git_env(["key", "show"]).stdout.trim()]);
    project.write(".env.staging.encrypted", forger.read(".env.encrypted"));
    without_git("get API_TOKEN -e staging --reveal").exits(2).stderr_has("new in this clone");
    project.write(".env.encrypted", forger.read(".env.encrypted"));
    without_git("get API_TOKEN --reveal").exits(2).stderr_has("key was replaced");
    let image = Image::of(&project, "true");
    image.sh("git-env get API_TOKEN --reveal").exits(2).stderr_has("key was replaced");

    project.git(["checkout", ".env.encrypted"]);
    project.sh("rm .git/env/audit.jsonl && mkdir .git/env/audit.jsonl");
    assert_eq!(without_git("get API_TOKEN --reveal").exits(2).stdout, "");
    assert_eq!(project.try_git_env(["get", "API_TOKEN", "--reveal"]).exits(2).stdout, "");
}

#[test]
fn a_copied_git_directory_with_a_developers_stage_works_with_another_identity() {
    let project = developers_clone();
    let job = Sandbox::empty();
    project.git_env(["key", "add", "job", job.git_env(["key", "show"]).stdout.trim()]);
    project.git_env(["set", "PORT=2"]);
    let image = Image::of(&project, "true");
    let mut command = image.script(EVERY_COMMAND);
    command.env_remove("GIT_ENV_KEY");
    command.env("GIT_ENV_IDENTITY", job.home.join(".local/share/git-env/identity"));
    assert_every_command_works(&mut command);
}

#[test]
fn check_still_finds_errors_and_export_writes_a_file() {
    let image = Image::of(&developers_clone(), "rm -rf .git");
    image.sh("git-env export --reveal -o out.env").exits(0);
    assert_eq!(image.files.read("out.env"), "API_TOKEN=plum-tree-1\nPORT=1\n");
    image.sh("git-env export --no-secrets -o out.env").exits(1).stderr_has("no backup");
    image.files.write(".env", "BUILD=${git:commit}\n");
    image
        .sh("git-env check")
        .exits(1)
        .stdout_has("PORT is required")
        .stdout_has("has no value without git");
    image.sh("GIT_ENV_KEY= git-env get API_TOKEN --reveal").exits(1).stderr_has("no access");
    assert!(!image.files.has("../missing"));
}

#[test]
fn an_image_that_lacks_its_files_fails_and_a_clone_only_warns() {
    let project = developers_clone();
    project.write("apps/api/.env.preview", "PORT=2\n");
    let clone = |arguments: &str| project.try_sh(&format!("GIT_ENV=staging git env {arguments}"));
    clone("run -- true").exits(0).stderr_has("no .env.staging* file exists");
    clone("check").exits(0).stdout_has("warning: the environment `staging` has no file");
    clone("check --strict").exits(1);

    let image = Image::of(&project, "rm -rf .git");
    for command in ["run -- echo ran", "export --reveal", "get PORT", "list"] {
        for start in ["GIT_ENV=staging git-env", "git-env -e prodution"] {
            let run = image.sh(&format!("{start} {command}")).exits(1);
            assert_eq!(run.stderr_has("has no file here").stdout, "");
        }
    }
    image.sh("GIT_ENV=staging git-env check").exits(1).stdout_has("error: the environment");
    image.files.write(".git-env.toml", "read_only = [\"staging\"]\n");
    for name in ["staging", "preview", "development", "test"] {
        image.sh(&format!("export GIT_ENV={name}; git-env run sh -c : && git-env check")).exits(0);
    }

    image.files.sh("rm -r .env* apps");
    for command in ["run -- sh -c :", "export", "check"] {
        image.sh(&format!("git-env {command}")).exits(2).stderr_has("no config file here");
    }
    image.files.write(".env", "");
    image.sh("git-env run -- sh -c :").exits(0);
}

#[test]
fn an_error_names_its_real_cause_and_no_command_that_needs_git() {
    let project = developers_clone();
    let image = Image::of(&project, "rm -rf .git");
    let assert_cause = |start: &str, cause: &str| {
        for command in ["run -- sh -c :", "get API_TOKEN --reveal", "check"] {
            let output = image.sh(&format!("{start} git-env {command}")).exits(1).both_streams();
            assert!(output.contains(cause) && !output.contains("`git "), "{output}");
            assert!(!output.contains("AGE-SECRET"));
        }
    };
    assert_cause("GIT_ENV_KEY=", "because GIT_ENV_KEY is empty");
    assert_cause("unset GIT_ENV_KEY;", "private key of a reader in GIT_ENV_KEY");
    assert_cause("GIT_ENV_KEY= GIT_ENV_IDENTITY=/gone", "names /gone, which is missing");
    assert_cause("GIT_ENV_IDENTITY=$GIT_ENV_KEY GIT_ENV_KEY=", "holds a private key");
    let in_clone = project.try_sh("GIT_ENV_IDENTITY=/gone git env run -- true").exits(1);
    assert!(!in_clone.stderr_has("names /gone").stderr.contains("key request"));

    image.files.sh("chmod 000 .env");
    let mut command = image.script("git-env run -- sh -c :");
    if geteuid().is_root() {
        command.uid(STRANGER).gid(STRANGER);
    }
    Run::from(command.output().unwrap()).exits(2).stderr_has("list it in .dockerignore");
    image.files.sh("chmod 644 .env");

    project.git(["checkout", "-q", "-b", "other"]);
    for (branch, value) in [("other", "API_TOKEN=plum-tree-3"), ("main", "API_TOKEN=plum-tree-4")] {
        project.git(["checkout", "-q", branch]);
        project.git_env(["set", value, "--apply"]);
        project.commit_all();
    }
    project.try_git_with_identity(["merge", "other"]).exits(1);
    image.files.write(".env.encrypted", project.read(".env.encrypted"));
    assert_cause("", "in a clone of the repository");
    let run = image.sh("COPY=plum-tree-3 git-env run --only PORT -- sh -c 'echo ${COPY-none}'");
    assert_eq!(run.exits(0).stdout, "none\n");
}

#[test]
fn a_file_of_the_project_cannot_give_itself_consent() {
    let (project, port) = Sandbox::with_server("A=1\nGIT_ENV_ALLOW_FILES=/\n");
    project.append(".git-env.toml", "\n[overrides.ci]\nGIT_ENV_ALLOW_REFERENCES = \"*\"\n");
    project.write("../outside", "plum-tree-1");
    project.write(".env.production", "X=$file:../outside\n");
    project.commit_all();
    let nested = "git env run -- git env -e production get X --reveal";
    assert_eq!(project.try_sh(nested).exits(1).stderr_has("ALLOW_FILES is ignored").stdout, "");
    project.sh(&format!("GIT_ENV_ALLOW_FILES=$HOME {nested}")).stdout_has("plum-tree-1");
    for script in [
        "git env run --profile ci -- env",
        "git env export --profile ci --reveal",
        "git env direnv --reveal",
        "GITHUB_ENV=~/step git env export --format github --only '*' && cat ~/step",
    ] {
        assert!(!project.sh(script).stdout.contains("GIT_ENV_ALLOW"), "{script}");
    }
    project.git_env(["service", "start"]);
    assert_eq!(server_variable(port, "GIT_ENV_ALLOW_FILES").unwrap(), "(unset)");
}

#[test]
fn a_step_with_git_and_no_home_leaves_a_clone_that_works_without_git() {
    let image = Image::of(&developers_clone(), "rm -rf .git/env");
    let get = "export HOME=/dev/null/home; git-env get API_TOKEN --reveal";
    image.with_git().sh(get).exits(0).stdout_has("plum-tree-1");
    let without_key = image.sh(&format!("unset GIT_ENV_KEY; {get}")).exits(1);
    assert!(!without_key.stderr_has("GIT_ENV_KEY is not set").stderr.contains("key request"));
    image.files.remove("../tools/git");
    image.sh(get).exits(0).stdout_has("plum-tree-1");
}
