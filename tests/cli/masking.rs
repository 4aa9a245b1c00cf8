//! Which names and shapes are masked, in every command that prints a value, and which are shown.

use crate::sandbox::{BASE62, Sandbox, column, random_text};

const HEX: &str = "0123456789abcdef";

/// Each variable with its value, and the part of that value that must never be printed.
fn secrets() -> Vec<(&'static str, String, String)> {
    #[rustfmt::skip]
    const NAMES: &[&str] = &[
        "SEED_PHRASE", "TOTP_SEED", "WALLET_SEED", "HMAC", "STRIPE_SK", "MAILPASS", "SMTPPW",
        "MAPSKEY", "SESSION_ID", "PHPSESSID", "INVITATION_CODE", "DB_PSWD", "PASSWORT", "DB_SENHA",
        "DBSENHA", "MOT_DE_PASSE", "dbMotDePasse", "CONTRASENA", "WACHTWOORD", "KATA_SANDI",
        "SORT_KEY", "PASSWORD_SERVER", "PASSWORD_ITERATIONS", "RSA_KEY_FILENAME", "AUTH_SCHEDULE",
    ];
    let by_name =
        NAMES.iter().map(|name| (*name, "@", format!("Plum{}7x", random_text(name, HEX, 4))));
    let uuid = [8, 4, 4, 4, 12].map(|length| random_text("uuid", HEX, length)).join("-");
    let by_place = [
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-team=@,x-dataset=shop", random_text("a", BASE62, 16)),
        ("DB", "Server%3Ddb%3BPassword%3D@%3BUser%3Dsa", "fig-tree-1".into()),
        ("UPSTREAM", "postgres%3A%2F%2Fapp%3A@%40db%2Fshop", "fig-tree-2".into()),
        ("ODBC", "mssql:///?odbc_connect=DSN%3D1%3BPWD%3D@&a=1", "fig-tree-3".into()),
        ("ALERTS", "https://chat.internal/integrations/alerts/@", random_text("b", BASE62, 16)),
        ("JWT_HMAC_SHA256", "@", random_text("c", HEX, 64)),
        ("SIGNING_SHA256", "@", random_text("d", HEX, 64)),
        ("MONITOR", "https://hc-ping.internal/@", uuid),
        ("DEPLOY_HOOK", "https://ci.internal/@", "fig-tree-4".into()),
        ("MAILER_DSN", "sendgrid://@@default", "fig-tree-5".into()),
    ];
    let with_value =
        |(name, value, secret): (_, &str, String)| (name, value.replacen('@', &secret, 1), secret);
    by_name.chain(by_place).map(with_value).collect()
}

#[test]
fn secrets_are_masked_in_every_output_and_kept_out_of_tracked_files() {
    let secrets = secrets();
    let env: String =
        secrets.iter().map(|(name, value, _)| format!("{name}='{value}'\n")).collect();
    let project = Sandbox::new("");
    project.write("shared.env", "PORT=1\n");
    project.commit_all();
    let mut outputs = Vec::new();
    for (name, value, _) in &secrets {
        let assignment = format!("{name}={value}");
        let refused = project.try_git_env(["set", "-f", "shared.env", &assignment, "--apply"]);
        outputs.push(refused.exits(1).stderr_has("is a secret").both_streams());
    }
    assert_eq!(project.read("shared.env"), "PORT=1\n");

    project.git_env(["snapshot", "create", "empty"]);
    project.write(".env", env);
    let bare: Vec<_> = secrets.iter().map(|(_, _, secret)| format!("got {secret}\n")).collect();
    project.write("log.txt", bare.concat());
    for command in ["list", "show .env", "diff empty", "run --redact cat log.txt"] {
        let output = project.git_env(Vec::from_iter(command.split(' '))).stdout;
        // A value that is masked as a whole is only known as a whole.
        let is_log = command.starts_with("run");
        let checked = &secrets[..secrets.len() - if is_log { 2 } else { 0 }];
        assert!(output.matches("***redacted***").count() >= checked.len(), "{command}: {output}");
        for (name, _, secret) in checked {
            assert!(!output.contains(secret), "{command} shows {name}: {output}");
        }
    }
    assert!(secrets.iter().all(|(_, _, secret)| !outputs.concat().contains(secret)));
}

#[test]
fn settings_are_shown_and_can_be_written_to_a_tracked_file() {
    let commit = random_text("commit", HEX, 40);
    let settings = [
        "PASSWORD_ITERATIONS=600000",
        "RESET_PASSWORD_WITHIN=6.hours",
        "RSA_KEY_FILENAME=data/rsa_key",
        "AUTH_PURGE_SCHEDULE=0 5 * * * *",
        "AUTH_LDAP_SEARCH_BASE=ou=people,dc=shop",
        "NEXT_PRIVATE_SMTP_USERNAME=documenso",
        "NEXT_PRIVATE_UPLOAD_ACCESS_KEY_ID=documenso",
        "MAILER_DSN=smtp://localhost:1025",
        &format!("GIT_SHA={commit}"),
        &format!("GITHUB_SHA={commit}"),
        &format!("IMAGE=postgres:16@sha256:{}", random_text("image", HEX, 64)),
        &format!("SOURCE=https://git.internal/shop/api/blob/{commit}/main.go"),
        "SORT_KEY=name",
        "RANDOM_SEED=42",
        "SEED_USERS=alice",
        "VALKEY_SERVER=cache",
        "TITLE_SK=Vitajte",
        "ENCLAVE=west",
        "PRE_DEPLOY_HOOK=scripts/migrate.sh",
    ];
    let project = Sandbox::new("");
    project.write(".env.development", "PORT=1\n");
    project.commit_all();
    project.git_env([&["set", "-f", ".env.development", "--apply"][..], &settings].concat());
    let listed = project.git_env_json(["list", "-f", ".env.development"]);
    assert!(column(&listed["variables"], "is_secret").iter().all(|it| it == false), "{listed}");
    let shown = project.git_env(["show", ".env.development"]).stdout;
    assert_eq!(shown, project.read(".env.development"));
    assert_eq!(shown.lines().count(), settings.len() + 1);
}
