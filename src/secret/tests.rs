//! Tests of what is masked and what is not.

use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;

use super::rules::{RULES, base62_checksum, grafana_checksum};
use super::*;
use crate::format::Document;
use crate::fs::TreePath;
use crate::value::{Content, MASK, Value};

/// Replaces each `<alphabet:length>` with characters drawn from `seed`.
pub fn assemble(example: &str, seed: u32) -> String {
    if let Some(example) = example.strip_prefix("base64:") {
        return BASE64_STANDARD.encode(assemble(example, seed));
    }
    const B62: &str = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let mut random = blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof();
    let mut pieces = example.split('<');
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let (recipe, rest) = piece.split_once('>').unwrap();
        let (alphabet, length) = recipe.split_once(':').unwrap();
        let start = text.len();
        let kind = alphabet;
        let alphabet = match alphabet {
            "b62" | "crc" => B62.to_owned(),
            "b36" => B62[..36].to_lowercase(),
            "b64" => format!("{B62}+/"),
            "b32" => format!("{}234567", &B62[10..36]),
            "hex" => format!("{}abcdef", &B62[..10]),
            "digits" => B62[..10].to_owned(),
            "letters" => B62[10..].to_owned(),
            literal => literal.to_owned(),
        };
        let mut bytes = vec![0; length.parse().unwrap()];
        random.fill(&mut bytes);
        text.extend(
            bytes.iter().map(|b| char::from(alphabet.as_bytes()[usize::from(*b) % alphabet.len()])),
        );
        let checksum = match kind {
            "crc" => String::from_utf8(base62_checksum(&text.as_bytes()[start..]).into()).unwrap(),
            "atlassian" => format!("{:08X}", crc32fast::hash(&text.as_bytes()[..start])),
            "grafana" => grafana_checksum(&text.as_bytes()[..37]),
            _ => String::new(),
        };
        if ["atlassian", "grafana"].contains(&kind) {
            text.truncate(start);
        }
        text += &(checksum + rest);
    }
    text
}

fn redact_value(name: &str, value: &str) -> String {
    Redactor::by_shape().value(name, &Value::new(value)).as_str().replace(MASK, "*")
}

fn redact_dotenv(text: &str) -> String {
    let document = Document::parse(&TreePath::new(".env").unwrap(), &Content::new(text)).unwrap();
    let mut secrets = Secrets::default();
    secrets.collect_from_document(&Classifier::default(), &document);
    let redactor = Redactor::new(Classifier::default(), &secrets, &PastSecrets::default());
    let lines = redactor.lines(&document, &Vec::from_iter(0..text.lines().count()));
    lines.iter().map(Redacted::as_str).collect::<Vec<_>>().join("\n").replace(MASK, "*")
}

#[test]
fn every_rule_finds_its_examples_and_not_its_near_misses() {
    for rule in RULES.iter() {
        let count = |example: &str| {
            let finds = |text: &String| {
                let mut tokens = find_tokens(text.as_bytes()).into_iter();
                tokens.any(|token| token.rule.id == rule.id && token.is_credible(text.as_bytes()))
            };
            (0..200).map(|seed| assemble(example, seed)).filter(finds).count()
        };

        assert!(!rule.examples.is_empty() && !rule.near_misses.is_empty(), "{}", rule.id);
        // Random letters sometimes spell words, which the `looks_random` check rejects.
        rule.examples
            .iter()
            .for_each(|example| assert!(count(example) >= 195, "{example}: {}", count(example)));
        rule.near_misses.iter().for_each(|example| assert_eq!(count(example), 0, "{example}"));
    }
}

#[test]
fn checksums_match_an_independent_computation() {
    // From Python's zlib.crc32.
    assert_eq!(&base62_checksum(b"123456789"), b"3jZRME");
    assert_eq!(grafana_checksum(b"123456789"), "2639f4cb");
}

#[test]
fn names_that_say_secret_are_masked() {
    for name in [
        "APP_KEY",
        "DB_PASSWORD",
        "PGPASSWORD",
        "LDAP_BINDPW",
        "LDAP_PASS",
        "apiKey",
        "APIKey",
        "x-auth-token",
        "SENTRY_DSN",
        "HASH_SALT",
        "MYSQL_PWD",
        "JWT",
        "AWS_ANYTHING",
        "GITHUB_X",
        "PASSWORD2",
        "API_KEYS",
        "NEXT_PUBLIC_API_KEY",
        "SECRET_KEY_BASE",
        "TOKEN_TTL",
        "AUTH_URL",
    ] {
        assert_eq!(redact_value(name, "plum!"), "*", "{name}");
    }
    assert_eq!(redact_value("DB_PASSWORD", "12345"), "*");
    assert_eq!(redact_value("password.description", "The default is plum"), "*");
    assert_eq!(redact_value("PASSWORD_PORT_ADMIN", "12345"), "*");
    assert_eq!(redact_value("AUTH_HEADER", "Token plum"), "*");
    assert_eq!(redact_value("SMTP_PASSWORD_PROD_USER", "plum"), "*");
    assert_eq!(redact_value("SECRET_URL", "https://example.com/x"), "*");
    assert_eq!(
        redact_value("RPC", &assemble("https://example.com/<hex:32>", 1)),
        "https://example.com/*"
    );
    assert_eq!(redact_value("SLACK_WEBHOOK_URL", "https://example.com/x"), "*");
}

#[test]
fn settings_about_secrets_are_shown() {
    for (name, value) in [
        ("KEYBOARD", "dvorak"),
        ("LAST_LINE", "KeyError: 'PORT'"),
        ("AUTHOR", "someone"),
        ("BYPASS", "cache"),
        ("env.SENTRY_DSN.description", "An address for Sentry (optional)"),
        ("SESSION_COOKIE_NAME", "session_${PORT:-8000}"),
        ("HMAC_DIGEST", "sha256"),
        ("PASSWORD_HASHER", "bcrypt"),
        ("KEY_CIPHER", "aes-256-gcm"),
        ("KEY_ALIAS", "upload"),
        ("server.ssl.key-store", "classpath:keystore.p12"),
        ("server.ssl.key-store", "keystore.jks"),
        ("jwt.private-key", "classpath:certs/app.key"),
        ("PRIMARY_KEY", "user_id"),
        ("QUEUE_DSN", "doctrine://default?auto_setup=0"),
        ("DOCS", "https://docs.internal/webhooks/oauth2/events"),
        ("mailer.dsn", "%env(MAILER_DSN)%"),
        ("envVars.0.key", "DATABASE_URL"),
        ("jwt.token-validity-in-seconds-for-remember-me", "2592000"),
        ("ISSUES", "https://github.com/FreshRSS/FreshRSS/issues"),
        ("DB_PASSWORD", ""),
        ("REDIS_PASSWORD", "null"),
        ("ENABLE_AUTH", "1"),
        ("AWS_DEFAULT_REGION", "us-east-1"),
        ("AWS_BUCKET", "my-uploads"),
        ("AWS_USE_PATH_STYLE_ENDPOINT", "false"),
        ("TOKEN_TTL", "15m"),
        ("JWT_EXPIRES_IN", "7 days"),
        ("MAX_TOKENS", "4096"),
        ("AUTH_METHOD", "standard"),
        ("API_KEY_HEADER", "X-Api-Key"),
        ("PASSWORD_RESET_TABLE", "password_resets"),
        ("PLAN", "Basic membership"),
        ("IMAGE", "node:20@sha256:abc"),
        ("CONTACT", "mailto:a@example.com"),
        ("JWT_ACCEPTED_ISSUERS", "web,mobile"),
        ("AUTH_URL", "http://auth:8080/login"),
        ("TLS_KEY_FILE", "certs/server.key"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/app/account.json"),
        ("STRIPE_PUBLIC_KEY", "pk"),
        ("MODEL", "text-embedding-3-large-2024-07-18"),
        ("CLASS", "org.springframework.boot.AbstractSingletonProxyFactoryBean2"),
        ("QUEUE", "arn:aws:sqs:eu-central-1:123456789012:orders-dead-letter"),
        ("TENANT", "3f2504e0-4f89-41d3-9a0c-0305e82c3301"),
        ("HOSTS", "mongodb://a:27017,b:27017/app"),
        ("JDBC", "jdbc:sqlserver://db:1433;databaseName=app"),
        ("PLACEHOLDERS", "http://api:PORT/ http://api:{port} http://api:%d http://[::1]:80"),
        ("OTHERS", "docker://node:alpine sqlite://:memory: file://C:/app http://localhost:8o80"),
        ("PROFILE", "http://localhost:3000/@me?from=a@b"),
    ] {
        assert_eq!(redact_value(name, value), value, "{name}");
    }
}

#[test]
fn a_value_that_could_be_the_secret_is_masked_under_the_name_of_a_setting() {
    let pairs = "JWT_HMAC_SHA256=<hex:64> HMAC_SHA256=<hex:64> WEBHOOK_HMAC_SHA256=<hex:64> \
        JWT_SHA256=<hex:64> AUTH_SHA256=<hex:64> SIGNING_SHA256=<hex:64> MASTER_SHA256=<hex:64> \
        ENCRYPTION_SHA256=<hex:64> HMAC_SHA1=<hex:40> GH_PAT_RELEASE=<hex:40> AUTH_BLOB=<hex:40> \
        GITHUB_RELEASE=<hex:40> SIGNING_COMMIT=<hex:40> DB_PASSWORD_SECURE=sunshine \
        DB_PASSWORD_PARAM=correct-horse-battery JWT_SECRET_ENCODER=MySuperSecret \
        AUTH_SERVER=admin:sunshine BASIC_AUTH_STORAGE=admin:sunshine AUTH_HASH=sunshine \
        ACTIVE_RECORD_ENCRYPTION_PRIMARY_KEY=correct-horse-battery LOCK_KEY=opensesame \
        PASSWORD_LOCATION=my.pass.2024 TOKEN_FILE=correct_horse_battery ADMIN_PIN_LEVEL=4821 \
        PASSWORD_LEVEL=20summer KEY_ALIAS=admin:sunshine KEY_LOCATION=pbul://o.plum \
        NOTIFY_DSN=pbul://o.<letters:12> NOTIFY_DSN=ntfy://ntfy.sh/plum \
        MAILER_DSN=smtp://localhost?p=sunshine X=QzckxyLIknqnHiiIQmkfhlUYzxddyuwr";
    for (name, value) in pairs.split(' ').map(|pair| pair.split_once('=').unwrap()) {
        assert_eq!(redact_value(name, &assemble(value, 1)), "*", "{name}");
    }
    for (text, secret) in [
        ("https://api.corp.io/release/%", "<hex:40>"),
        ("https://api.corp.io/x?ref=%", "<hex:40>"),
        ("hmac sha256: %", "<hex:64>"),
        ("/cb/%/main.js:1", "<b62:32>"),
        ("/cb/%/main.js:1", "<hex:32>"),
        ("https://hooks.zapier.com/hooks/catch/1234567/%/", "b8x2kq9"),
        ("https://hooks.zapier.com/hooks/catch/1234567/%/", "bokuwa"),
        ("sshpass -p '%' ssh h", "{sunshine9}"),
        ("curl https://h/a;b -u admin:%", "sunshine"),
        ("curl -U proxy:% -u admin:% h", "sunshine"),
        ("a user that is identified by '%'", "sunshine"),
    ] {
        let secret = assemble(secret, 1);
        assert!(!redact_value("X", &text.replace('%', &secret)).contains(&secret), "{text}");
    }
}

#[test]
fn an_unquoted_password_is_reported_with_the_backslash_that_allow_lists_expect() {
    for (text, expected) in [("mysql -pplum\\\n db", "plum\\"), (r#"mysql -p\"plum\""#, "plum")] {
        assert_eq!(&text[command_password(text.as_bytes(), 0, |_| true).unwrap()], expected);
    }
}

#[test]
fn only_the_secret_part_of_a_value_is_masked() {
    for (value, expected) in [
        ("postgres://app:p@s/s#w?rd@db:5432/app", "postgres://app:*@db:5432/app"),
        ("postgres://app:12/Ab+cd@db/x", "postgres://app:*@db/x"),
        ("app:plum@db:5432/app", "app:*@db:5432/app"),
        ("https://Plum77tree@host/x.git", "https://*@host/x.git"),
        ("jdbc:oracle:thin:app/plum@db:1521:x", "jdbc:oracle:thin:app/*@db:1521:x"),
        ("Server=x;Pwd=a b&c#1;User Id=sa", "Server=x;Pwd=*;User Id=sa"),
        ("Password=a b;Server=x", "Password=*;Server=x"),
        ("Server=x;Pwd={a;b}", "Server=x;Pwd=*}"),
        ("Basic dXNlcjpwbHVt", "Basic *"),
        (
            "mongodb://db/x?authSource=admin&password=plum",
            "mongodb://db/x?authSource=admin&password=*",
        ),
        ("postgres://u:plum7733", "postgres://u:*"),
        ("redis://:7733plum/x", "redis://:*"),
        ("postgres://u:7733991", "postgres://u:*"),
        ("redis://:plum@cache", "redis://:*@cache"),
        ("app:plum@tcp(db:3306)/app", "app:*@tcp(db:3306)/app"),
        ("https://h/x?page=2&api_key=plum&v=1", "https://h/x?page=2&api_key=*&v=1"),
        ("Server=db;Password=plum;Pooling=true", "Server=db;Password=*;Pooling=true"),
        (r#"{"user":"a","password":"two words"}"#, r#"{"user":"a","password":"*"}"#),
        ("--verbose --password plum", "--verbose --password *"),
        ("Authorization: Bearer plum", "Authorization: Bearer *"),
    ] {
        assert_eq!(redact_value("SETTING", value), expected);
    }
}

#[test]
fn nearly_all_random_strings_are_masked() {
    for (recipe, minimum) in
        [("<hex:32>", 1000), ("<b62:24>", 950), ("<b62:32>", 990), ("<b64:43>=", 990)]
    {
        let masked =
            (0..1000).filter(|seed| redact_value("X", &assemble(recipe, *seed)) == "*").count();
        assert!(masked >= minimum, "{recipe}: {masked}");
    }
}

#[test]
fn a_declaration_overrides_name_and_shape() {
    let declared = [("LICENCE".into(), true), ("SORT_KEY".into(), false)];
    let redactor = Redactor::new(
        Classifier::new(declared.into(), &Default::default()),
        &Secrets::default(),
        &PastSecrets::default(),
    );
    assert!(redactor.is_secret("LICENCE", &Value::new("true")));
    assert_eq!(redactor.text(&Value::new("# LICENCE=old")).as_str(), format!("# LICENCE={MASK}"));
    assert!(!redactor.is_secret("SORT_KEY", &Value::new(assemble("<hex:40>", 1))));
}

#[test]
fn files_are_masked_in_values_comments_and_unparsed_lines() {
    for (text, expected) in [
        ("export TOKEN='a b' # was c\nPORT=1 # why", "export TOKEN=* # *\nPORT=1 # why"),
        ("KEY=\"a\nb\"\nB=1", "KEY=\"*\n*\"\nB=1"),
        ("#JWT_SECRET=two words\n# PORT=1", "#JWT_SECRET=*\n# PORT=1"),
        ("# KEY=\"a\n# b\"\nB=1", "# KEY=\"*\n# *\"\nB=1"),
        ("# the old password was plum", "# the old password was *"),
        ("PASS=plum-tree\nURL=\"x/plum-tree\"\n# plum-tree!", "PASS=*\nURL=\"x/*\"\n# *!"),
        ("PASS=postgres\nUSER=postgres", "PASS=*\nUSER=postgres"),
        ("PASS=${OTHER}\nURL=a://u:${PASS}@h", "PASS=${OTHER}\nURL=a://u:${PASS}@h"),
        ("PASS=${OTHER:-plum}", "PASS=*"),
        ("OTHER=x/${PASS:-abc}/y", "OTHER=x/${PASS:-*}/y"),
        ("PASS='pl$um-1'\nX=\"a pl\\$um-1\"", "PASS=*\nX=*"),
        ("PASS=first\nsecond half", "PASS=*\n*"),
    ] {
        assert_eq!(redact_dotenv(text), expected);
    }
}

#[test]
fn the_quick_tests_rule_out_no_secret() {
    for (rule, seed) in RULES.iter().flat_map(|rule| (0..20).map(move |seed| (rule, seed))) {
        assert!(
            rule.examples
                .iter()
                .all(|example| !classify::is_too_plain_for_secrets(&assemble(example, seed))),
            "{}",
            rule.id
        );
    }
    for name in ["PW", "dbPw", "a_pw2", "PGPASSWORD", "apiKeys", "AWS_X", "a.sig", "É_KEY"] {
        assert!(Classifier::default().is_whole_value_secret(name, "plum"), "{name}");
    }
}

#[test]
fn the_credential_is_masked_after_any_scheme() {
    for (value, masked) in [
        ("Authorization: token %", "Authorization: token *"),
        ("authorization: bearer %", "authorization: bearer *"),
        ("Authorization=Api-Token %", "Authorization=*"),
        ("Authorization: AWS4-HMAC-SHA256 %", "Authorization: *"),
        ("host=h password=basic user=me", "host=h password=* user=me"),
        ("basic monthly-2", "basic monthly-2"),
    ] {
        assert_eq!(redact_value("HEADERS", &value.replace('%', "plum-tree-1")), masked);
    }
}

#[test]
fn a_name_ending_in_a_label_word_shows_labels_but_masks_passwords() {
    for name in ["SESSION_SECRET_BACKEND", "JWT_SECRET_STAGE", "SLACK_TOKEN_USER"] {
        assert_eq!(redact_value(name, "Falcon2031x"), "*", "{name}");
    }
    for (name, label) in [
        ("JWT_ALGORITHM", "HmacSHA256"),
        ("AUTH_BACKEND", "GoogleOAuth2"),
        ("AWS_S3_BUCKET", "MyBucket2024"),
    ] {
        assert_eq!(redact_value(name, label), label);
    }
}

#[test]
fn names_for_addresses_and_numbers_do_not_expect_a_secret() {
    let wants = |name| Classifier::default().expects_secret(name);
    assert_eq!(["AUTH_URL", "TOKEN_TTL"].map(wants), [false; 2]);
    assert_eq!(["AUTH_SECRET", "SLACK_WEBHOOK_URL", "API_KEY"].map(wants), [true; 3]);
}

#[test]
fn every_word_for_password_makes_a_name_secret() {
    for word in password_words::OTHER_PASSWORD_WORDS {
        for name in [format!("db_{word}"), word.replace('_', "").to_uppercase()] {
            assert_eq!(redact_value(&name, "plum"), "*", "{name}");
        }
    }
}

#[test]
fn paths_in_stack_traces_are_shown() {
    let redact = |line: &str| Redactor::by_shape().text(&Value::new(line)).as_str().to_owned();
    for line in [
        "at run (/app/node_modules/.pnpm/next@14.2.3_<b36:26>/node_modules/next/dist/a.js:12:5)",
        "at /app/.next/server/chunks/ssr/main-<hex:16>.js:1:2345",
        r"at run (C:\app\node_modules\@scope\tool\index.js:12:5)",
        "at /rustc/<hex:40>/library/core/src/panicking.rs:72:14",
        "File \"/nix/store/<b36:32>-python3/lib/python3.12/runpy.py\", line 88, in run",
        "/usr/lib/python3/sqlalchemy/dialects/postgresql/psycopg2",
        "#0 /var/www/vendor/phpstan/phpstan-strict-rules/src/Rule.php(12): run()",
        "SyntaxError: /app/src/auth.js: Unexpected end of input",
        "FetchEmailBlocklistJob failed at commit <hex:40>",
    ] {
        let line = assemble(line, 1);
        assert_eq!(redact(&line), line);
    }
    for line in ["GET /reset/<b62:32> 200", "key <hex:40> at a.js:1", "token sha: <b62:40>"] {
        assert!(redact(&assemble(line, 1)).contains(MASK), "{line}");
    }
}

#[test]
fn nearly_all_short_keys_in_addresses_and_headers_are_masked() {
    for (name, recipe) in [
        ("ALERTS", "https://chat.internal/services/alerts/<b62:16>"),
        ("ALERTS", "https://chat.internal/services/alerts/<hex:16>"),
        ("ALERTS", "https://chat.internal/services/alerts?k=<b36:20>"),
        ("OTLP_HEADERS", "x-team=<b62:16>"),
    ] {
        let is_masked = |seed: &u32| redact_value(name, &assemble(recipe, *seed)).ends_with('*');
        let masked = (0..1000).filter(is_masked).count();
        assert!(masked >= 970, "{recipe}: {masked}");
    }
}

proptest! {
    #![proptest_config(crate::proptest_config::seeded(3000))]
    #[test]
    fn any_command_can_be_masked(
        text in "(mysql|curl |htpasswd |chpasswd|net use |-SecureString|-AsPlainText|USERPWD|IDENTIFIED|alter role |password| -pass |pass:|echo | BY | -p| -u|-b|<<<?|%3[AD]|%40|http://|[-=:\"'\\\\ \n|;é/a%`$()]){0,14}",
    ) {
        let masked = Redactor::by_shape().text(&Value::new(&text));
        prop_assert!(masked.as_str() == text || masked.as_str().contains(MASK));
    }
}
