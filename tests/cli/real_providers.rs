//! References to the real vault, aws, pass and sops. The servers listen on loopback.

use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use serde_json::json;

use crate::providers::{fails, fetch, install_script, take_calls, try_fetch};
use crate::sandbox::{ManualServer, Sandbox, free_port, wait_until};

const CACHE: &str = "[references]\ncache = \"1h\"\n";

/// Runs `script` with the user's `variables`.
fn sh(project: &Sandbox, variables: &[&str], script: &str) -> String {
    project.run("env", [variables, &["sh", "-ec", script]].concat()).stdout
}

fn start_server(project: &Sandbox, variables: &[&str], command: &str, port: u16) -> ManualServer {
    let mut server = project.command("env");
    server.args(variables).args(command.split(' ')).process_group(0);
    let server = ManualServer(server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    wait_until("the server listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    server
}

/// From now on, the calls of the real `program` are recorded, also under the name `alias`.
fn record_calls(project: &Sandbox, program: &str, alias: &str) {
    let real = project.sh(&format!("command -v {program}")).stdout;
    for name in [program, alias] {
        install_script(project, name, &format!("exec {} \"$@\"", real.trim()));
    }
}

#[test]
#[ignore = "needs vault"]
fn vault_gives_fields_and_versions_of_both_kinds_of_store() {
    let project = Sandbox::new("");
    let port = free_port();
    let address = format!("VAULT_ADDR=http://127.0.0.1:{port}");
    let user = &[&address, "VAULT_TOKEN=root", "CHECKPOINT_DISABLE=1", "VAULT_FORMAT=yaml"];
    let options = format!("-dev-no-store-token -dev-listen-address=127.0.0.1:{port}");
    // The server also listens on the next port unless it has no cluster.
    project.write("../vault.hcl", "disable_clustering = true\n");
    let command =
        format!("vault server -dev -dev-root-token-id=root -config=../vault.hcl {options}");
    let _server = start_server(&project, user, &command, port);
    let put = [user, &["vault", "kv", "put", "secret/app", "word=old"][..]].concat();
    wait_until("the store is ready", || project.try_run("env", &put).code == 0);
    let data = r#"{"word": "new\n", "id": 1234567, "db": {"host": "h"}, "b": "cGx1bQ=="}"#;
    project.write("../data.json", data);
    let script = "vault secrets enable -path=team/kv -version=2 kv
        vault secrets enable -path=first -version=1 kv
        vault kv put secret/app @../data.json
        vault kv put first/data/app data=one
        vault kv put secret/data/named word=inner
        vault kv put secret/gone word=x; vault kv delete secret/gone
        vault kv put team/kv/app word=team";
    sh(&project, user, script);
    record_calls(&project, "vault", "bao");

    let references = [
        "ref+vault://secret/app#/word",
        "ref+vault://secret/app#id",
        "ref+vault://secret/app#/db/host",
        "ref+vault://secret/app/word",
    ];
    let expected = json!(["new\n", "1234567", "h", "new\n"]);
    assert_eq!(fetch(&project, user, &references), expected);
    assert_eq!(take_calls(&project).len(), 1);
    let references = [
        "ref+vault://secret/app?version=1#/word",
        "ref+vault://secret/data/app?version=1#/word",
        "ref+vault://secret/app?decode=base64#/b",
        "ref+vault://first/data/app#/data",
        "ref+vault://secret/data/named#/word",
        "ref+vault://team/kv/data/app#/word",
        "ref+openbao://team/kv/app#/word",
    ];
    let expected = json!(["old", "old", "plum", "one", "inner", "team", "team"]);
    assert_eq!(fetch(&project, user, &references), expected);

    fails(&project, user, "ref+vault://secret/absent#/word", "Vault has no such secret");
    fails(&project, user, "ref+vault://secret/gone#/word", "Vault has no such secret");
    fails(&project, user, "ref+vault://secret/app#/absent", "no such field");
    fails(&project, user, "ref+vault://first/data/app?version=1#/data", "keeps no versions");

    // Another token or server does not get the cached value.
    project.write(".git-env.toml", CACHE);
    let word = "ref+vault://secret/app#/word";
    fetch(&project, user, &[word]);
    fails(&project, &[&address, "VAULT_TOKEN=wrong"], word, "you are not signed in to Vault")
        .stderr_has("VAULT_TOKEN in your shell overrides a login")
        .stderr_has("`vault login`");
    let token = sh(&project, user, "vault token create -policy=default -format=table -field=token");
    fails(&project, &[&address, &format!("VAULT_TOKEN={token}")], word, "Vault denied access");
    let nowhere = format!("VAULT_ADDR=http://127.0.0.1:{}", free_port());
    fails(&project, &[&user[..], &[&nowhere]].concat(), word, "Vault is unreachable");
}

#[test]
#[ignore = "needs aws and moto_server"]
fn aws_gives_secrets_and_parameters_in_batches() {
    let project = Sandbox::new("");
    let port = free_port();
    let endpoint = format!("AWS_ENDPOINT_URL=http://127.0.0.1:{port}");
    let signed_out = &[&endpoint, "AWS_EC2_METADATA_DISABLED=true", "AWS_DEFAULT_REGION=us-east-1"];
    let user =
        &[&signed_out[..], &["AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test"]].concat();
    let command = format!("moto_server -H 127.0.0.1 -p {port}");
    let _server = start_server(&project, user, &command, port);
    let script = r#"create() { aws secretsmanager create-secret --query ARN --output text "$@"; }
        create --name far --secret-string 'db: {host: west}' --region eu-west-1
        exec > /dev/null
        create --name app/db --secret-string old
        aws secretsmanager put-secret-value --secret-id app/db --secret-string '{"word": "né\n"}'
        create --name binary --secret-binary bytes
        put() { aws ssm put-parameter --type SecureString --overwrite --name "$1" --value "$2"; }
        put /app/word first; put /app/word second; put /app/json '{"a": "b"}'; put plain flat"#;
    let arn = sh(&project, user, script);
    record_calls(&project, "aws", "aws");

    let references = [
        "ref+awssecrets://app/db#/word",
        "ref+awssecrets://binary",
        "ref+awsssm://app/word",
        "ref+awsssm:///app/word",
        "ref+awsssm://app#/word",
        "ref+awsssm://app/json?mode=singleparam#/a",
    ];
    let expected = json!(["né\n", "bytes", "second", "second", "second", "b"]);
    assert_eq!(fetch(&project, user, &references), expected);
    assert_eq!(take_calls(&project).len(), 2);
    let references = [
        &format!("ref+awssecrets://{}#/db/host", arn.trim()),
        "ref+awssecrets://far?region=eu-west-1#db/host",
        "ref+awssecrets://app/db?version_stage=AWSPREVIOUS",
        "ref+awsssm://app/word?version=1",
        "ref+awsssm://app/word",
        "ref+awsssm://plain",
    ];
    let expected = json!(["west", "west", "old", "first", "second", "flat"]);
    assert_eq!(fetch(&project, user, &references), expected);

    // A batch succeeds although a name is missing.
    project.write(".git-env.toml", CACHE);
    for references in [
        ["ref+awssecrets://binary", "ref+awssecrets://absent"],
        ["ref+awsssm://app/word", "ref+awsssm://app/absent"],
    ] {
        let run = try_fetch(&project, user, &references).exits(1);
        run.stderr_has("V1 cannot be fetched: AWS has no such secret");
    }
    take_calls(&project);
    let cached = "ref+awssecrets://binary";
    assert_eq!(
        (fetch(&project, user, &[cached]), take_calls(&project)),
        (json!(["bytes"]), vec![])
    );
    let in_other_region = [&user[..], &["AWS_DEFAULT_REGION=eu-west-1"]].concat();
    fails(&project, &in_other_region, cached, "AWS has no such secret");
    fails(&project, &[&user[..], &["AWS_PROFILE=other"]].concat(), cached, "not signed in to AWS");
    fails(&project, signed_out, cached, "not signed in to AWS").stderr_has("aws sso login");
}

/// Stops the gpg-agent of a sandbox.
struct GpgAgent<'a>(&'a Sandbox);

impl Drop for GpgAgent<'_> {
    fn drop(&mut self) {
        self.0.try_run("gpgconf", ["--kill", "all"]);
    }
}

#[test]
#[ignore = "needs pass and gpg"]
fn pass_gives_the_first_line_a_field_or_the_whole_entry() {
    let project = Sandbox::new("");
    let _agent = GpgAgent(&project);
    project.write(".git-env.toml", CACHE);
    project.sh(r"set -e
        gpg --batch --passphrase '' --quick-generate-key test@example.com future-default
        pass init test@example.com
        printf ' plum \nuser: me\n' | pass insert -m app/db
        for n in $(seq 30); do echo word$n | pass insert -m many/$n; done");

    let references =
        ["ref+pass://app/db", "ref+pass://app/db#/user", "ref+pass://app/db?lines=all"];
    assert_eq!(fetch(&project, &[], &references), json!([" plum ", "me", " plum \nuser: me\n"]));
    let many: Vec<_> = (1..=30).map(|number| format!("ref+pass://many/{number}")).collect();
    let values = fetch(&project, &[], &Vec::from_iter(many.iter().map(String::as_str)));
    assert_eq!(values, json!(Vec::from_iter((1..=30).map(|number| format!("word{number}")))));
    fails(&project, &[], "ref+pass://app", "pass has no such secret");
    fails(&project, &[], "ref+pass://app/absent", "pass has no such secret");

    project.sh("echo pear | pass insert -f -m app/db");
    assert_eq!(fetch(&project, &[], &references[..1]), json!(["pear"]));
}

#[test]
#[ignore = "needs sops and age"]
fn sops_decrypts_each_file_once_and_again_when_it_changes() {
    let project = Sandbox::new("");
    let key_file = format!("SOPS_AGE_KEY_FILE={}/age-key", project.home.display());
    let user = &[&key_file, "SOPS_DISABLE_VERSION_CHECK=1"];
    project.sh("age-keygen -o ~/age-key");
    let encrypt = |file: &str, text: &str| {
        project.write(file, text);
        sh(&project, user, &format!("sops encrypt -i --age $(age-keygen -y ~/age-key) {file}"));
    };
    project.write(".git-env.toml", CACHE);
    encrypt("keys/app.yaml", "db:\n  word: plum\n  port: 5432\n");
    encrypt("keys/text.pem", "one\ntwo\n");
    encrypt("keys/rows.env", "WORD=pear\n");
    record_calls(&project, "sops", "sops");

    let references = [
        "ref+sops://keys/app.yaml#/db/word",
        "ref+sops://./keys/app.yaml?format=yaml#db/port",
        "ref+sops://keys/text.pem",
        "ref+sops://keys/rows.env?format=dotenv#/WORD",
    ];
    assert_eq!(fetch(&project, user, &references), json!(["plum", "5432", "one\ntwo\n", "pear"]));
    assert_eq!(take_calls(&project).len(), 3);
    fails(&project, user, "ref+sops://keys/app.yaml", "#/KEY");
    fails(&project, user, "ref+sops://keys/app.yaml#/db/absent", "no such field");
    fails(&project, &user[1..], references[0], "sops has no key");

    encrypt("keys/app.yaml", "db:\n  word: damson\n");
    assert_eq!(fetch(&project, user, &references[..1]), json!(["damson"]));
}
