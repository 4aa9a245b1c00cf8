//! No secret is printed, and the repository stores no value unencrypted.
//!
//! One scenario runs every command, including failures, with text output and with JSON output.
//! The list of commands comes from the program's help, so a new command fails a test here until it
//! is added to the scenario.

mod declarations;
mod encodings;

use std::collections::BTreeSet;

use crate::sandbox::{
    BASE62, McpClient, Sandbox, all_help_pages, contains_text, files_under, github_token,
    listed_subcommands, private_key, random_text,
};

/// Each step with its expected exit status. `$S1` to `$S9` stand for secrets, and `$V1` and `$V2`
/// for ordinary values.
/// A step that starts with `!` is a shell command, and a step that starts with `@` is an MCP tool
/// call. The step `?` searches the repository for values.
const SCENARIO: &[(&str, i32)] = &[
    ("status", 0),
    ("list", 0),
    ("get DB_PASSWORD", 1),
    ("get DATABASE_URL", 1),
    ("get BUILT", 1),
    ("get $S1", 1),
    ("explain BUILT", 0),
    ("explain DB_PASSWORD", 0),
    ("mv DB_PASSWORD RENAMED", 0),
    ("diff", 0),
    ("status", 0),
    ("reset", 0),
    ("hook install", 0),
    ("hook status", 0),
    ("hook record post-merge 0", 0),
    ("snapshot create first", 0),
    ("service start", 0),
    ("service list", 0),
    ("service inspect web", 0),
    ("service inspect web --all", 0),
    ("service add web", 1),
    ("set DB_PASSWORD=$S2 PLAIN=$V2 NOTE=see-$S2", 0),
    ("unset PEM UNNAMED LICENCE HOOK", 0),
    ("status", 0),
    ("diff", 0),
    ("reset PEM", 0),
    ("apply --dry-run", 0),
    ("apply", 0),
    ("bisect --good first -- sh -c 'env; test $DB_PASSWORD != $S2'", 0),
    ("set DB_PASSWORD=$S3 MODE=crash --restart", 1),
    ("set DB_PASSWORD=$S4 --temporary", 0),
    ("explain DB_PASSWORD", 0),
    ("status", 0),
    ("snapshot show", 0),
    ("set --temporary --template 'JOINED=${DB_PASSWORD}/x'", 0),
    ("reset --temporary", 0),
    ("set --template 'JOINED=${DB_PASSWORD}/x' --apply --git-add", 0),
    ("set DB_PASSWORD=$S5 --everywhere --apply", 0),
    ("set -f .env.shared API_TOKEN=$S6", 1),
    ("set API_TOKEN $S6", 2),
    ("set $S6", 2),
    ("unset $S5", 1),
    ("mv $S5 RENAMED", 2),
    ("mv PLAIN $S5", 2),
    ("list $S6 $S6", 2),
    ("show .env", 0),
    ("!git env show .env | sed s/MODE=fine/MODE=good/ > ../shown", 0),
    ("write .env < ../shown", 0),
    ("!echo IMPORTED_TOKEN=$S6 > ../export; echo $S6 > ../pasted", 0),
    ("import ../export", 0),
    ("import - --encrypt --dry-run < ../export", 0),
    ("import ../pasted", 2),
    ("import API_TOKEN=$S6", 2),
    ("!git config core.editor 'echo ADDED_KEY=$S6 >>'", 0),
    ("edit .env --dry-run", 0),
    ("!git config --unset core.editor", 0),
    ("reset .env", 0),
    ("set -f app.yaml credentials.value=$S7 plain=$V2 --apply", 0),
    ("list -f app.yaml", 0),
    ("get -f app.yaml credentials", 1),
    ("show app.yaml", 0),
    ("unset -f app.yaml credentials --apply", 0),
    ("check --code", 0),
    ("check --all", 0),
    ("run -- true", 0),
    ("run --redact --set EXTRA_TOKEN=$S8 -- env", 0),
    ("run --no-secrets -- env", 0),
    ("run --set $S8 -- true", 2),
    ("run -- $S5", 127),
    ("run --only $S5 -- true", 1),
    ("run --as-file $S5 -- true", 1),
    ("run --set EXTRA_TOKEN=$S8 --only EXTRA_TOKEN --as-file EXTRA_TOKEN -- env", 0),
    ("export --only $S5", 1),
    ("export --format github", 2),
    ("export --format shell", 1),
    ("export --no-secrets --format json", 0),
    ("template update --apply", 0),
    ("!echo 'NEW_TOKEN=' >> .env.example", 0),
    ("template fill", 0),
    ("reset NEW_TOKEN", 0),
    ("template allow", 0),
    ("set --temporary REFERENCE=ref+none://$S1/field", 1),
    ("set --temporary REFERENCE=ref+none://$S1/field --no-restart", 0),
    ("reference deny", 0),
    ("reference list", 0),
    ("check --fetch", 1),
    ("get REFERENCE --refresh", 1),
    ("run --refresh -- true", 1),
    ("list --refresh", 0),
    ("explain REFERENCE --refresh", 0),
    ("run --no-fetch --redact -- env", 0),
    ("reference allow REFERENCE", 0),
    ("reference allow $S5", 1),
    ("reference clear-cache", 0),
    ("set --temporary REFERENCE=plain --allow plain", 0),
    ("reset --temporary", 0),
    ("init --dry-run", 0),
    ("init", 0),
    ("init --drop-guesses", 0),
    ("contract export", 0),
    ("!cat .git-env.toml .env.example harness/*/*", 0),
    ("encrypt LICENCE UNNAMED --dry-run", 1),
    ("encrypt DB_PASSWORD DATABASE_URL --apply", 0),
    ("set DATABASE_URL=postgres://app:$S6@db/app --apply", 0),
    ("show .env.encrypted", 0),
    (r"!perl -pi -e 's/^DB_PASSWORD=.*/<<<<<<<\n$&\n=======\n>>>>>>>/' .env.encrypted", 0),
    ("status", 0),
    ("diff", 0),
    ("resolve", 1),
    ("resolve $S6 --ours", 1),
    ("resolve DB_PASSWORD --ours", 0),
    ("key show", 0),
    ("key add $S6 $S6", 2),
    ("!HOME=~/bob git env key show > ../bob.pub", 0),
    ("key add bob - < ../bob.pub", 0),
    ("key request", 1),
    ("key request $S6", 1),
    ("key generate ci", 2),
    ("key generate ci --yes -o ~/ci.key", 0),
    ("key add ci", 1),
    ("key add ci --fingerprint $S6", 2),
    ("key list", 0),
    ("key remove ci", 0),
    ("set GENERATED --generate --dry-run", 0),
    ("set GENERATED $S6 --generate", 2),
    ("direnv", 1),
    ("key remove bob", 0),
    ("diff HEAD", 0),
    ("diff first..", 0),
    ("log DB_PASSWORD", 0),
    (r#"@hub_env_diff {"revisions": "HEAD"}"#, 0),
    ("key rotate", 0),
    ("key trust", 0),
    ("key store file", 0),
    ("decrypt --remove --apply --correlation-id back", 0),
    ("!git worktree add -q ../feature && git init -q ../other", 0),
    ("hub add ../other", 0),
    ("hub list", 0),
    ("hub sync --to feature", 0),
    ("hub sync DB_PASSWORD RANDOM_ONE --all", 0),
    // NOTE keeps the old password in both work trees.
    ("hub sync DB_PASSWORD --to feature --everywhere", 1),
    ("hub sync $S5 --all --everywhere", 1),
    ("hub sync $S5 --all", 1),
    ("hub diff", 0),
    ("hub remove other", 0),
    ("diff -e staging -e development", 0),
    ("replay .. --to feature --dry-run", 0),
    ("ui", 2),
    ("setup", 0),
    ("completions zsh", 0),
    ("!git env complete -- set ''; git env complete -- set DB_PASSWORD=", 0),
    ("mcp", 0),
    ("@env_list {}", 0),
    (r#"@env_list {"include_secrets": true}"#, 1),
    (r#"@env_list {"include_secrets": "$S6"}"#, 1),
    (r#"@env_get {"name": "BUILT"}"#, 0),
    (r#"@env_get {"name": "$S5"}"#, 1),
    (r#"@env_set {"name": "AGENT_KEY", "value": "$S8"}"#, 0),
    (r#"@environment_modify {"changes": {"DB_PASSWORD": "$S9", "MODE": "crash"}}"#, 1),
    ("@environment_inspect {}", 0),
    (r#"@environment_inspect {"filter":"*"}"#, 0),
    (r#"@config_read {"file": ".env"}"#, 0),
    (r#"@config_write {"file": ".env", "content": "COPY=***redacted***"}"#, 1),
    (r#"@snapshot {"operation": "restore", "name": "first"}"#, 0),
    ("@env_undo {}", 0),
    ("@environment_audit {}", 0),
    ("@env_blame {}", 0),
    (r#"@env_export {"format": "shell"}"#, 0),
    (r#"@env_check {"code": true}"#, 0),
    ("@env_scan {}", 0),
    ("@service_restart {}", 0),
    ("@service_logs {}", 0),
    (r#"@env_request {"name": "WANTED_KEY", "reason": "in place of $S5"}"#, 0),
    ("status", 0),
    ("@hub_env_diff {}", 0),
    (r#"@hub_env_sync {"to": "feature"}"#, 0),
    ("use staging", 0),
    ("service restart", 0),
    ("service restart --refresh", 0),
    ("service logs", 0),
    ("undo", 0),
    ("undo", 0),
    ("diff first", 0),
    ("snapshot list", 0),
    ("snapshot show first", 0),
    ("snapshot restore first", 0),
    ("backup list", 0),
    ("backup restore .env", 0),
    ("!echo \"BROKEN_KEY='$S7\" >> .env", 0),
    ("status", 2),
    ("list", 2),
    ("set A=1", 2),
    ("diff first", 0),
    ("service restart", 2),
    ("service logs", 0),
    ("snapshot create broken", 0),
    ("snapshot show broken", 0),
    ("restore first", 0),
    ("log", 0),
    ("log --verify", 0),
    ("blame", 0),
    ("diff --since 1h", 0),
    ("!echo \"[vars]\nA = \\\"$S8\\\"\" > .git-env.toml", 0),
    ("status", 2),
    // A running watch does not end by itself. The tests in `watch` search its output for secrets.
    ("watch", 2),
    ("!git checkout -q .git-env.toml", 0),
    ("backup purge DB_PASSWORD --yes", 0),
    ("snapshot delete broken", 0),
    ("snapshot prune --older-than 0s --keep 3", 0),
    ("set API_TOKEN=$S9 --temporary", 0),
    ("set STAGED=$V2 STAGED_KEY=$S9", 0),
    ("?", 0),
    ("!cp .env leak.txt && echo \"$S1 $S2\" >> leak.txt && git add leak.txt", 0),
    ("scan --staged", 1),
    ("scan", 1),
    ("!git -c user.name=t -c user.email=t@example.com commit -qm leak --no-verify", 0),
    ("restore --commit HEAD -f .env.encrypted --key DB_PASSWORD --dry-run", 1),
    ("scan --history", 1),
    ("!git env scan --format sarif", 1),
    ("!echo \"use $S1 and $S2\" > ../message", 0),
    ("scan --commit-msg ../message", 1),
    ("!git -c user.name=t -c user.email=t@example.com tag -aF ../message leak", 0),
    ("!tar -czf leak.tgz leak.txt", 0),
    ("scan leak.tgz", 1),
    ("!echo a $(git rev-parse leak) refs/tags/leak 0 | git env scan --pre-push", 1),
    ("!printf '%s\\n' leak.txt:generic-api-key:1 \"$S1\" > ../.gitleaksignore", 0),
    ("scan allow --import ../.gitleaksignore", 0),
    ("scan allow $S1", 2),
    ("scan allow --all", 0),
    ("!cat .git-env-allow", 0),
    ("hook uninstall", 0),
    ("service stop", 0),
];

fn run_scenario(flag: &str) {
    let named = |prefix: &str, n: usize| {
        (
            format!("{prefix}{n}"),
            format!("plum-{}", random_text(&format!("{prefix}{n}"), "abcdefghij", 7)),
        )
    };
    let named_secrets = (1..=9).map(|n| named("S", n)).collect::<Vec<_>>();
    let plain = [named("V", 1), named("V", 2)];
    let word = |seed: &str| format!("pear-{}", random_text(seed, "abcdefghij", 7));
    let [in_url, in_query, commented, trailing, unparsed, declared, staging] =
        ["url", "query", "commented", "trailing", "stray", "declared", "staging"].map(word);
    let token = github_token("leak");
    let pem = private_key("leak");
    let random = random_text("leak", BASE62, 40);
    let s1 = &named_secrets[0].1;
    let v1 = &plain[0].1;
    let remark = "a remark in a comment";
    let (project, _) = Sandbox::with_server(&format!(
        "# {remark}\nMODE=fine\nPLAIN={v1}\nDB_PASSWORD={s1} # was {trailing}\n#OLD_SECRET={commented}\n\
         DATABASE_URL=postgres://app:{in_url}@db/app\nHOOK=https://h/x?token={in_query}\nBUILT=x/${{DB_PASSWORD}}\n\
         {unparsed}\nPEM=\"{pem}\"\nUNNAMED={token}\nRANDOM_ONE={random}\nLICENCE={declared}\n\
         PRINT='DB_PASSWORD DATABASE_URL HOOK BUILT PEM UNNAMED RANDOM_ONE LICENCE NOTE'\n"
    ));
    project.write(
        ".git-env.toml",
        project.read(".git-env.toml") + "[vars]\nLICENCE = { secret = true }\n",
    );
    project.write(".env.shared", "");
    project.commit_all();
    project.write(".env.staging.local", format!("DB_PASSWORD={staging}\n"));
    project.write("worker/.env", format!("COPY={s1}\n"));

    let mut secrets: Vec<&str> = named_secrets.iter().map(|(_, secret)| secret.as_str()).collect();
    secrets.extend(
        [
            &in_url, &in_query, &commented, &trailing, &unparsed, &declared, &staging, &token,
            &random,
        ]
        .map(String::as_str),
    );
    secrets.extend(pem.lines().filter(|line| !line.starts_with('-')));
    let values = [&secrets[..], &[v1, &plain[1].1, remark]].concat();

    let mut printed = String::new();
    let mut agent = McpClient::start(&project, "");
    for (step, exit) in SCENARIO {
        // Search the repository here, because the next steps add secrets to git's index on purpose.
        if *step == "?" {
            assert_not_in_repository(&project, &values);
            continue;
        }
        let script =
            named_secrets.iter().chain(&plain).fold((*step).to_owned(), |step, (name, value)| {
                step.replace(&format!("${name}"), value)
            });
        let run = match script.strip_prefix('@').and_then(|call| call.split_once(' ')) {
            Some((tool, arguments)) => agent.call(tool, serde_json::from_str(arguments).unwrap()),
            None => project.try_sh(
                &script.strip_prefix('!').map_or(format!("git env {flag} {script}"), Into::into),
            ),
        };
        assert_eq!(run.code, *exit, "{step}\n{run}");
        // The program that `run` starts writes its own output, which is not JSON.
        let has_own_output = (step.starts_with("run ") || *step == "mcp") && *exit == 0;
        if !flag.is_empty() && !step.starts_with('!') && !has_own_output {
            // A bisect shows its progress and the output of its command, also with JSON.
            let may_use_stderr = step.starts_with("bisect ");
            assert!(run.json().is_object() && (run.stderr.is_empty() || may_use_stderr), "{step}");
        }
        assert_eq!(
            secrets.iter().find(|secret| run.both_streams().contains(*secret)),
            None,
            "{step}\n{run}"
        );
        printed += &run.both_streams();
    }
    // Prove that the search could have found a leak: these commands do print ordinary values, and
    // the service does print secrets. They are masked before they reach its log.
    assert!(printed.contains(v1) && printed.contains("starting with x/***redacted***"));
    let log = project.git_env(["service", "logs", "-n", "1000", "--reveal"]).stdout;
    assert!(log.contains("starting with x/***redacted***") && !log.contains(&named_secrets[2].1));
}

fn assert_not_in_repository(project: &Sandbox, values: &[&str]) {
    use base64::prelude::{BASE64_STANDARD, Engine};

    let files = files_under(&project.dir.join(".git"));
    let mut places: Vec<_> = files
        .iter()
        .map(|path| (path.display().to_string(), std::fs::read(path).unwrap()))
        .collect();
    places.push(("an object".into(), project.git_objects()));
    for stored in ["stage.age", "overrides.age", "audit.jsonl", "web.json"] {
        assert!(files.iter().any(|path| path.ends_with(stored)), "{stored}");
    }
    assert!(contains_text(&project.git_objects(), "DB_PASSWORD"));

    let whole_file = project.git(["hash-object", ".env"]).stdout.trim().to_owned();
    // The base64 form at each of the three alignments, without the characters that depend on the
    // surrounding text.
    let encoded = |value: &str| {
        (0..3)
            .map(|skip| BASE64_STANDARD.encode(&value.as_bytes()[skip..][..9]))
            .collect::<Vec<_>>()
    };
    let hashed = |value: &str| blake3::hash(value.as_bytes()).to_hex()[..16].to_owned();
    let forms = values
        .iter()
        .flat_map(|value| [encoded(value), vec![hashed(value), (*value).to_owned()]].concat());
    for form in forms.chain([whole_file, hashed(&project.read(".env"))]) {
        assert_eq!(
            places.iter().find(|(_, bytes)| contains_text(bytes, &form)).map(|(place, _)| place),
            None,
            "{form}"
        );
    }
}

#[test]
fn nothing_leaks_in_text() {
    run_scenario("");
}

#[test]
fn nothing_leaks_in_json() {
    run_scenario("--json");
}

#[test]
fn the_scenario_covers_every_command_and_tool() {
    let mut pages = all_help_pages(&Sandbox::empty());
    pages.retain(|page| listed_subcommands(&page.text).is_empty());
    let mut all: BTreeSet<_> = pages.into_iter().map(|page| page.command).collect();
    all.extend(
        McpClient::start(&Sandbox::empty(), "").tool_names().iter().map(|name| format!("@{name}")),
    );
    assert!(all.contains("snapshot restore") && all.contains("status"));
    let is_covered = |command: &&String| {
        SCENARIO.iter().any(|(step, _)| format!("{step} ").starts_with(&format!("{command} ")))
    };
    assert_eq!(all.iter().find(|command| !is_covered(command)), None);
}
