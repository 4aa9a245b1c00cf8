//! Lines that the scanner must find, and lines that it must not report.

use super::detector::Detector;
use super::own::OwnSecrets;
use super::stream::WINDOW_SIZE;
use crate::proptest_config::seeded;
use crate::secret::tests::assemble;
use crate::secret::{Classifier, OTHER_PASSWORD_WORDS};

fn detector() -> Detector {
    Detector::new(Classifier::default(), OwnSecrets::none())
}

fn secrets(path: &str, text: &str) -> Vec<String> {
    let occurrences = detector().read_whole(path, text.as_bytes());
    occurrences
        .iter()
        .map(|occurrence| String::from_utf8_lossy(occurrence.secret.expose()).into())
        .collect()
}

/// Each case is a path and a text. The secret replaces the `%` in the text.
#[track_caller]
fn assert_finds(secret: &str, cases: &[(&str, &str)]) {
    let secret = assemble(secret, 1);
    for (path, text) in cases {
        assert_eq!(secrets(path, &text.replace('%', &secret)), [secret.as_str()], "{path}: {text}");
    }
}

#[test]
fn a_password_is_found_in_every_config_syntax() {
    assert_finds(
        "Falcon2031!",
        &[
            (".env", "DB_PASSWORD=% # production\r\n"),
            ("a.yml", "db:\n  password: %\n"),
            ("a.yml", "- name: DB_PASSWORD\n  value: \"%\"\n"),
            ("a.yml", "- \"MYSQL_ROOT_PASSWORD=%\"\n"),
            ("a.yml", "- PASS=${DB_PASSWORD:-%}\n"),
            ("a.json", r#"{"smtpPass":"%"}"#),
            ("a.json", r#"{"body": "{\"password\":\"%\"}"}"#),
            ("a.json", r#"{"db": "Server=x;Pwd=%;Pooling=true"}"#),
            ("a.yml", "password:\n  %\n"),
            ("a.yml", "password: >-\n  %\n"),
            ("a.yml", "password: &shared %\n"),
            ("a.yml", "- ParameterKey: DbPassword\n  ParameterValue: %\n"),
            ("a.json", "{\"adminPassword\": {\n  \"value\": \"%\"}}"),
            ("a.tf", "variable \"db_password\" {\n  type = string\n  default = \"%\"\n}"),
            ("a.xml", "<name>db.password</name>\n<value>%</value>"),
            ("a.xml", "<password><![CDATA[%]]></password>"),
            ("a.toml", "password = \"\"\"%\"\"\"\n"),
            ("a.sql", "CREATE USER shop IDENTIFIED BY '%';"),
            ("a.toml", "password = '%'\n"),
            ("a.properties", "spring.datasource.password=%"),
            ("a.xml", "<password>%</password>"),
            ("a.config", r#"<add key="SmtpPassword" value="%"/>"#),
            ("a.xml", r#"<Pass encoding="plain">%</Pass>"#),
            ("a.plist", "<key>Password</key>\n<string>%</string>"),
            (".bashrc", "export PGPASSWORD=% && psql\n"),
            ("Dockerfile", "ENV DB_PASSWORD %\n"),
            ("redis.conf", "requirepass %\n"),
            ("a.sh", "mysqldump -u root -p% shop\n"),
            ("a.sh", "curl -u 'ci:%' https://host.internal\n"),
            ("a.sh", "login --password % host\n"),
            ("home/.netrc", "machine a login b password %\n"),
            (".pgpass", "db:5432:shop:shop:%\n"),
            ("secrets/db_password.txt", "%\n"),
            ("wp-config.php", "define( 'DB_PASSWORD', '%' );"),
            ("app/settings.py", "'PASSWORD': os.environ.get('DB_PASSWORD', '%'),"),
            ("a.ini", "url = mysql://shop:%@db/shop\n"),
        ],
    );
    assert_finds("p@ss#w/rd$9", &[(".env", "URL=postgres://app:%@db:5432/app\n")]);
    assert_finds("red-fox-sleeps", &[("a.yml", "password: %\n")]);
    assert_finds("$apr1$<b62:8>$<b62:22>", &[(".htpasswd", "admin:%\n")]);
}

#[test]
fn keys_without_a_prefix_are_found_by_their_names() {
    assert_finds(
        "<hex:32>",
        &[(".env", "DD_API_KEY=%"), (".env", "TWILIO_AUTH_TOKEN=%"), ("config/master.key", "%")],
    );
    assert_finds("<hex:40>", &[(".env", "DD_APP_KEY=%"), (".env", "CLOUDFLARE_GLOBAL_KEY=%")]);
    assert_finds(
        "<b62:24>",
        &[
            ("a.yml", "vercel_token: %"),
            (".env", "VAULT_TOKEN=%"),
            ("a.ini", "access_key_secret = %"),
        ],
    );
    assert_finds(
        "<b64:40>",
        &[
            (".aws/credentials", "aws_secret_access_key = %"),
            (".docker/config.json", r#"{"auth": "%"}"#),
        ],
    );
}

#[test]
fn code_tests_and_docs_need_a_value_that_looks_real() {
    assert_finds(
        "<b62:32>",
        &[
            ("a.py", "API_KEY: str = \"%\""),
            ("a.go", "clientSecret := \"%\""),
            ("a.rs", "const TOKEN: &str = \"%\";"),
            ("a.js", "const secret = process.env.SECRET || '%';"),
            ("a.js", "headers['Authorization'] = 'Bearer %';"),
            ("A.java", "source.setPassword(\"%\");"),
            ("tests/a.py", "api_key = '%'"),
            ("README.md", "export API_TOKEN=%"),
        ],
    );
    assert_finds(
        "falcon2031",
        &[
            ("a.py", "connect(password='%')"),
            (".env.example", "PASSWORD=%"),
            ("a.md", "password: %"),
        ],
    );
    for (path, text) in [
        ("a.py", "password = 'sunshine'"),
        ("tests/a.py", "password = 'Falcon2031!'"),
        (".env.example", "PASSWORD=Sup3rS3cret!"),
    ] {
        assert_eq!(secrets(path, text), [""; 0], "{path}");
    }
}

#[test]
fn placeholders_references_and_public_values_are_not_reported() {
    for (path, text) in [
        (
            ".env",
            "PASSWORD=changeme\nTOKEN=your-token-here\nKEY=<key>\nSECRET=xxxxxxxxxxxx\nPASS=postgres",
        ),
        (".env", "PASSWORD=${OTHER}\nTOKEN=$OTHER\nSECRET=$(cat /run/secret1)\nTOKEN_TTL=3600000"),
        (
            "a.yml",
            "token: ${{ secrets.NPM_TOKEN }}\npassword: \"{{ vault_pw1 }}\"\nsecret: !Ref DbSecret\npassword: *shared",
        ),
        (
            "a.yml",
            "password: ENC[AES256_GCM,data:%]\nsecretName: shop-tls-2\npassword_file: /run/db1\nkey: v1-deps-%",
        ),
        (".env", "API_KEY=encrypted:%\nPUBLIC_KEY=%\nSTRIPE_PUBLISHABLE_KEY=pk_live_%"),
        (
            ".env",
            "CLIENT_ID=3f2504e0-4f89-41d3-9a0c-0305e82c3301\nCOMMIT=%\nADMIN_PASSWORD=$2b$10$%",
        ),
        (
            ".env",
            "URL=postgres://user:password@localhost/db\nB=amqp://guest:guest@mq\nC=pg://a:${PW}@db\nD=http://h:80/@me",
        ),
        (
            "package.json",
            r#"{"js-tokens": "^4.0.0", "jsonwebtoken": "9.0.2", "password": "Passwort"}"#,
        ),
        ("package-lock.json", r#"{"integrity": "sha512-%", "token": "%"}"#),
        ("package.json", r#"{"@scope/password": "workspace:*"}"#),
        (
            "a.yml",
            "password:\n  type: string\n  minLength: 12345678\nsecrets:\n  - db_password2\nDB_PASSWORD: testpass",
        ),
        ("locales/fr.json", r#"{"password": "motdepasse"}"#),
        (
            "a.js",
            "const password = process.env.PASSWORD; token = getToken(a1); if (secret === 'Falcon2031!') {}",
        ),
        ("a.py", "password = request.form['password1']\nnext_page_token = '%'"),
        ("a.sh", "docker run --name mysql -p3306:3306 mysql\nmysql -u root -p shop2024"),
        ("id.pub", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI% me@host"),
    ] {
        assert_eq!(secrets(path, &text.replace('%', &assemble("<b62:43>", 1))), [""; 0], "{text}");
    }
}

/// Random strings of 16 to 60 characters, in the alphabets that credentials have.
const GENERATED: [&str; 5] = ["<b62:16>", "<hex:20>", "<b64:32>", "<b32:26>", "<b62:60>"];

#[track_caller]
fn assert_finds_generated(cases: &[(&str, &str)]) {
    GENERATED.iter().for_each(|shape| assert_finds(shape, cases));
}

#[track_caller]
fn assert_quiet(cases: &[(&str, &str)]) {
    for (path, text) in cases {
        let text = assemble(&text.replace('%', "<b62:32>"), 1);
        assert_eq!(secrets(path, &text), [""; 0], "{path}: {text}");
    }
}

#[test]
fn values_under_a_plural_name_or_a_secret_parent_are_found() {
    assert_finds_generated(&[
        (".env", "API_KEYS=%\n"),
        (".env", "API_KEY_STRIPE=%\n"),
        ("a.yml", "api_keys:\n  - %\nother: 1\n"),
        ("a.yml", "api_keys: # rotated\r\n- changeme\r\n- \"%\"\r\n"),
        ("a.yml", "tokens:\n  client_id: x\n\n  billing: %\n"),
        ("a.yml", "api_keys: [%]\n"),
        ("a.yml", "password: !!str %\n"),
        ("a.toml", "[api_keys]\nbilling = \"%\"\n"),
        ("a.toml", "api_keys = [\n  \"%\",\n]\n"),
        ("a.json", r#"{"secrets": {"billing": "%"}}"#),
        ("a.py", "API_KEYS = [\"%\"]"),
        ("a.php", "'api_keys' => array(\n    'billing' => '%',\n),"),
    ]);
    let two = assemble("api_keys:\n  - <b62:20>\n  - <hex:32>\nbuilds:\n  - <hex:32>\n", 1);
    assert_eq!(secrets("a.yml", &two).len(), 2);
    assert_quiet(&[
        ("a.yml", "secrets:\n  client_id: %\n  commit: %\nbuild: %\n"),
        ("a.toml", "[api_keys]\n[build]\nlast = \"%\"\n"),
        ("a.js", "const token = await Token.find({ id: '%' });\nconst other = '%';"),
    ]);
}

#[test]
fn a_value_is_found_where_a_formatter_leaves_it() {
    assert_finds_generated(&[
        ("a.ts", "const apiSecret =\n  \"%\";"),
        ("a.ts", "client({\r\n  apiKey:\r\n    '%',\r\n});"),
        ("a.py", "SECRET_KEY = (\n    \"%\"\n)\n"),
        ("a.py", "SECRET_KEY = \\\n    \"%\"\n"),
        ("A.java", "source.setPassword(\n    \"%\");"),
        ("a.php", "define(\n    'API_TOKEN',\n    '%'\n);"),
        ("a.go", "var jwtSecret = []byte(\"%\")"),
        ("a.go", "var password string = \"%\""),
        ("a.go", "request.SetBasicAuth(\"ci\", \"%\")"),
        ("a.c", "char api_key[] = \"%\";"),
        ("A.cs", "public string ApiKey { get; set; } = \"%\";"),
        ("a.js", "// API_KEY=%\n"),
    ]);
}

#[test]
fn a_fallback_or_a_comparison_gives_a_secret_away() {
    assert_finds_generated(&[
        ("a.properties", "db.login=${DB_PASSWORD:%}"),
        ("a.sh", ": ${API_TOKEN:=%}"),
        ("a.py", "os.environ.get(\n    \"KEY\",\n    \"%\",\n)"),
        ("a.py", "secret = config(\"S\", default=\"%\")"),
        ("a.py", "connect(os.getenv(\"TOKEN\") or \"%\")"),
        ("a.rb", "connect(ENV.fetch(\"TOKEN\") { \"%\" })"),
        ("a.js", "const secret =\n  process.env.S ??\n  '%';"),
        ("a.py", "if password == \"%\":"),
        ("a.js", "if (request.token !== '%') {}"),
        ("A.java", "if (password.equals(\"%\")) {}"),
        ("A.java", "if (\"%\".equals(password)) {}"),
        ("a.js", "if ('%' === token) {}"),
        ("A.java", "DriverManager.getConnection(\n    url, \"app\", \"%\");"),
        ("a.js", "jwt.sign(payload, '%');"),
    ]);
    assert_quiet(&[("a.sh", ": ${DB_PASSWORD:?set-it-first-1}")]);
}

#[test]
fn a_uuid_or_a_value_with_spaces_counts_under_a_secret_name() {
    assert_finds(
        "<hex:8>-<hex:4>-4<hex:3>-a<hex:3>-<hex:12>",
        &[("a.yml", "client_secret: %"), (".env", "SNYK_TOKEN=%"), ("a.py", "password = '%'")],
    );
    assert_finds(
        "<b62:9> +~<b62:11>|;<b62:7> ^<b62:9>@?<b62:10> ]<b62:8>",
        &[("wp-config.php", "define('AUTH_KEY', '%');"), ("a.php", "define('NONCE_SALT', '%');")],
    );
    assert_finds("amber falcon harbor winter", &[(".env", "GPG_PASSPHRASE=\"%\"")]);
    assert_quiet(&[
        (".env", "API_KEY=00000000-0000-0000-0000-000000000000"),
        ("a.yml", "rowKey: 3f2504e0-4f89-41d3-9a0c-0305e82c3301"),
        ("a.yml", "passphrase: protects the signing key"),
        ("wp-config.php", "define('AUTH_KEY', 'put your unique phrase here');"),
    ]);
}

#[test]
fn other_spellings_and_prose_are_understood() {
    for word in OTHER_PASSWORD_WORDS.iter().filter(|word| word.is_ascii()) {
        assert_finds("Falcon2031!", &[(".env", &format!("DB_{}=%", word.to_uppercase()))]);
    }
    assert_finds("Falcon2031!", &[("a.js", "const motDePasse = '%';")]);
    assert_finds_generated(&[
        ("README.md", "Log in as admin. The password is %.\n"),
        ("README.md", "The API key is `%`, ask before you use it.\n"),
        ("README.md", "- **Password:** % (staging)\n"),
        ("README.md", "The password for the staging server is %\n"),
        ("README.md", "| Token | % |\n"),
        ("notes.txt", "admin password %\n"),
        ("a.js", "fetch(url, { headers: [['X-Login', 'Bearer %']] });"),
    ]);
    assert_finds("Falcon2031!", &[("notes.md", "The staging password is %\n")]);
    assert_quiet(&[
        ("a.yml", "# The password is rotated every month. The token is base64-encoded.\n"),
        ("README.md", "The password is stored in the keychain. The public key is %.\n"),
        ("CHANGELOG.md", "Refresh the token (<hex:40>)\n"),
    ]);
}

#[test]
fn names_ciphertext_rules_and_labels_are_not_secrets() {
    assert_quiet(&[
        ("a.yml", "existingSecret: oauth2-proxy\nsecretKey: s3-access-key\n"),
        (
            "a.yml",
            "encryptedData:\n  password: AgB<b64:700>\n  token: AgC<b64:400>\n  secret: AQA<b64:360>",
        ),
        (
            "a.json",
            r#"{"_public_key": "<hex:64>", "password": "EJ[1:<b64:43>=:<b64:32>:<b64:40>]"}"#,
        ),
        (".env", "DOTENV_PUBLIC_KEY=\"02<hex:64>\"\nAPI_KEY=\"encrypted:B<b64:150>\""),
        (
            ".env",
            "API_KEY=op://dev/<b32:26>/credential\nDB_PASSWORD=\"op://Team 1/Shop db/password\"",
        ),
        ("a.php", "'password' => 'required|string|min:12', 'token' => 'size:64|nullable'"),
        (".env", "APP_KEY=SomeRandomStringOf32CharsExactly\nADMIN_PASSWORD=test123"),
        ("a.json", r#"{"password": "Password:", "newPassword": "Nouveau_mot_de_passe*"}"#),
        ("a.yml", "client_secret: '$pbkdf2-sha512$310000$<b62:22>$<b62:80>'"),
        ("a.yml", "secret: bXktc2VjcmV0LWtleS10by1iZS1yZXBsYWNlZA=="),
        ("a.yml", "POSTGRES_USER: shopfront\nPOSTGRES_PASSWORD: shopfront\n"),
        (".env", "DATABASE_URL=mysql://root:shoproot@mariadb:3306/shop"),
        ("a.js", "const stripeKey = 'pk_live_%', anonKey = '%', deployKey = 'AAAAC3Nza%';"),
        ("a.json", "[\"<b64:50>/Token\", \"<b64:64>\"]"),
        ("Dockerfile", "RUN adduser --disabled-password developer"),
        ("a.html", r#"input name="authenticity_token" value="%""#),
    ]);
}

#[test]
fn a_word_that_makes_a_key_harmless_does_not_hide_a_password() {
    for name in ["EMAIL_HOST_PASSWORD", "CACHE_PASSWORD", "SITE_SECRET", "OBJECT_TOKEN", "HOST_KEY"]
    {
        assert_finds("<b62:20>", &[(".env", &format!("{name}=%"))]);
    }
    assert_quiet(&[(".env", "CACHE_KEY=%\nSITE_KEY=%\nNEXT_PAGE_TOKEN=%")]);
}

#[test]
fn a_chosen_secret_in_config_is_not_taken_for_a_name_or_a_placeholder() {
    assert_finds(
        "tiger-moon-42x",
        &[(".env", "JWT_SECRET=%"), ("a.yml", "jwt:\n  secret: %"), ("a.yml", "adminToken: %")],
    );
    for password in ["Blake1987!", "Base2024!Camp", "Argon18bike!", "monkey-business-42"] {
        assert_finds(password, &[("a.yml", "password: %"), ("a.yml", "secret: %")]);
    }
    let leftover = "# pragma: allowlist nextline secret\n\npassword: %";
    assert_finds("Falcon2031!", &[("a.yml", leftover)]);
    assert_finds("Winter2291!test", &[(".env", "DB_PASSWORD=%"), ("a.yml", "passwords:\n  - %\n")]);
    assert_finds("marzipanfox", &[(".github/workflows/a.yml", "DEPLOY_PASSWORD: %")]);
    assert_finds("Harbor!Light", &[(".gitlab-ci.yml", "DEPLOY_PASSWORD: %")]);
    assert_quiet(&[(".github/workflows/a.yml", "POSTGRES_PASSWORD: shoprocks")]);
}

#[test]
fn ids_hashes_and_terms_near_a_secret_name_are_not_secrets() {
    assert_quiet(&[
        ("Dockerfile", "RUN gpg --recv-key <hex:40> && apt-key adv --recv-keys <hex:40>"),
        ("a.md", "Your password is Argon2id hashed. The password is SHA256-hashed before use."),
        ("a.md", "Reset password: JIRA-4821\nFix password: issue#1234\nPassword: Phase2-rollout"),
        ("a.md", "The password of the keystore is PKCS12-protected."),
        ("a.sql", "-- Rows are UNIQUELY IDENTIFIED BY customer_id2"),
        ("a.js", "jwt.decode('eyJhbGciOiJIUzI1NiJ9')"),
        ("a.c", "// password is UTF-16LE encoded"),
        ("CHANGELOG.md", "* fix auth <hex:40>\n* Fix token <hex:40>\n"),
        ("a.js", "TOKEN_USDC = '0x<hex:40>';\ntoken = await Token.findById('<hex:24>');"),
        ("a.py", "token = get_random_string(32, \"23456789BCDFGHJKMPQRTVWXY\")"),
        ("a.json", r#"{"clave": "producto", "parola": "ciao-a-tutti"}"#),
        ("a.js", r#"t = {password: "auth.form.password1", sankey: "\u6851\u57FA\u56FE"}"#),
        ("a.go", "src=\"/proxy/<b62:28>_PWL<b62:11>=/<b62:40>\""),
        ("a.py", "# pragma: allowlist nextline secret\npassword = '%'"),
    ]);
}

#[test]
fn the_password_of_an_encoded_url_is_found() {
    let password = assemble("<b62:20>", 1);
    let url = ["next=postgres%3A%2F%2F", "app%3A", &password, "%40db.acme.io%2Fx"].concat();
    assert_eq!(secrets("a.py", &url), [format!("app%3A{password}")]);
}

#[test]
fn the_excerpt_of_a_sentence_starts_at_the_name() {
    let text = assemble("Log in as admin / OpenSesame with the token <b62:32>", 1);
    assert_eq!(detector().read_whole("a.md", text.as_bytes())[0].prefix.expose(), "token ");
}

#[test]
fn a_token_that_fails_its_checksum_needs_a_secret_name() {
    let token = assemble("ghp_<b62:36>", 1);
    assert_eq!(secrets("a.py", &format!("print('{token}')")), [""; 0]);
    assert_finds(&token, &[("a.py", "GITHUB_TOKEN = '%'")]);
}

#[test]
fn a_key_store_is_recognised_by_its_first_bytes() {
    for start in [
        &b"\xfe\xed\xfe\xed\0\0\0\x02"[..],
        b"\x30\x82\x0a\x11\x02\x01\x03\x30\x82",
        b"\x03\xd9\xa2\x9a\x67\xfb\x4b\xb5",
    ] {
        assert_eq!(detector().read_whole("any.bin", start)[0].rule, "key-store");
    }
    assert!(
        detector()
            .read_whole("certificate.der", b"\x30\x82\x03\x11\x30\x82\x02\x01\xa0")
            .is_empty()
    );
}

#[test]
fn a_java_store_of_certificates_is_no_secret() {
    let certificates = b"\xfe\xed\xfe\xed\0\0\0\x02\0\0\0\x02\0\0\0\x02\0\x02ca";
    assert!(detector().read_whole("trust.jks", certificates).is_empty());
    let key = b"\0\0\0\x01\x30\x0e\x06\x0a\x2b\x06\x01\x04\x01\x2a\x02\x11\x01\x01";
    let with_key = [&certificates[..], key].concat();
    assert_eq!(detector().read_whole("trust.jks", &with_key)[0].rule, "key-store");
}

#[test]
fn a_secret_is_found_once_wherever_a_window_ends() {
    let token = assemble("ghp_<crc:30>", 1);
    let margin = 2 * crate::secret::LONGEST_TOKEN;
    let positions =
        [WINDOW_SIZE - margin - 20, WINDOW_SIZE - margin + 30, WINDOW_SIZE - 20, WINDOW_SIZE + 50];
    let mut text = vec![b'\n'; WINDOW_SIZE + 1000];
    positions.iter().for_each(|at| text[*at..at + token.len()].copy_from_slice(token.as_bytes()));
    let expected: Vec<_> =
        positions.iter().zip(0..).map(|(at, before)| 1 + at - before * token.len()).collect();
    let lines = |bytes: &[u8]| {
        let occurrences = detector().read("big", bytes, &mut Vec::new()).unwrap().occurrences;
        occurrences.iter().map(|occurrence| occurrence.line).collect::<Vec<_>>()
    };
    assert_eq!(lines(&text), expected);
    let utf16: Vec<u8> =
        [0xff, 0xfe].into_iter().chain(text.iter().flat_map(|byte| [*byte, 0])).collect();
    assert_eq!(lines(&utf16), expected);
}

proptest::proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn no_text_makes_the_detector_panic(
        path in "a\\.yml|a\\.js|a\\.xml|\\.netrc|\\.pgpass|x\\.conf",
        text in "(password|_KEY|token|://|mysql -p|curl -u |Bearer |value|ghp_|8Q~|[-=:\"'\\\\ \n<>@$(){},;é]|Ab1xZ9q7|\\|\\||api_keys|\\[|\\]|- |key| is |\\*|\r){0,14}",
    ) {
        static DETECTOR: std::sync::LazyLock<Detector> = std::sync::LazyLock::new(detector);
        for occurrence in DETECTOR.read_whole(&path, text.as_bytes()) {
            proptest::prop_assert!(!occurrence.secret.expose().is_empty());
        }
    }
}

#[test]
fn each_url_of_a_list_is_checked() {
    assert_finds("Falcon2031x", &[("a.yml", "nodes: redis://:%@a:1,redis://:changeme@b:1")]);
    let both = "nodes: redis://:%1@a:1,redis://:%2@b:1".replace('%', "Falcon2031");
    assert_eq!(secrets("a.yml", &both), ["Falcon20311", "Falcon20312"]);
}

#[test]
fn a_key_store_is_found_whatever_its_size() {
    let bytes =
        [&[0x03, 0xd9, 0xa2, 0x9a, 0x67, 0xfb, 0x4b, 0xb5][..], &vec![7; WINDOW_SIZE]].concat();
    let found = detector().read("a.kdbx", &bytes[..], &mut Vec::new()).unwrap().occurrences;
    assert_eq!(found.iter().map(|occurrence| &*occurrence.rule).collect::<Vec<_>>(), ["key-store"]);
}

#[test]
fn lines_may_end_in_a_carriage_return() {
    let text = assemble("api_keys:\r  - <b62:20>\r  - <hex:32>\rpassword: <b62:20>\r", 1);
    for padding in [0, WINDOW_SIZE + 1000] {
        let bytes = ["\r".repeat(padding), text.clone()].concat();
        let found = detector().read("a.yml", bytes.as_bytes(), &mut Vec::new()).unwrap();
        let lines = Vec::from_iter(found.occurrences.iter().map(|found| found.line - padding));
        assert_eq!(lines, [2, 3, 4]);
    }
}
