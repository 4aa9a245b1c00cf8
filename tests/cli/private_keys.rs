//! Real private keys, from the programs that make them, in the layouts in which they leak.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::sandbox::{Sandbox, column};

/// `key` in each layout, with the name of a file that would have it.
fn layouts(key: &str) -> Vec<(&'static str, String)> {
    let each_line = |format: &dyn Fn(&str) -> String| key.lines().map(format).collect::<String>();
    let trace = "4bf92f3577b34da6a3ce929d0e0e4736".repeat(2);
    let encoded = BASE64_STANDARD.encode(format!("key:\n{key}"));
    let wrapped = encoded.as_bytes().chunks(76).map(|line| str::from_utf8(line).unwrap());
    let first_lines = key.lines().take(if key.contains("Proc-Type") { 6 } else { 4 });
    vec![
        ("plain", key.to_owned()),
        ("cut", Vec::from_iter(first_lines).join("\n")),
        ("spaces.env", format!("A={}", key.replace('\n', " "))),
        ("time.log", each_line(&|line| format!("2031-04-05T10:11:12.345Z [INFO] {line}\n"))),
        ("compose.log", each_line(&|line| format!("\x1b[36mapi-1  | \x1b[0m{line}\r\n"))),
        ("json.log", each_line(&|line| format!("{}\n", json!({"log": line, "trace": trace})))),
        ("a.patch", each_line(&|line| format!("+{line}\n"))),
        ("a.php", each_line(&|line| format!("$pem .= '{line}' . PHP_EOL;\n"))),
        ("A.java", each_line(&|line| format!("  .append(\"{line}\\n\")\n"))),
        ("array.json", json!(Vec::from_iter(key.lines())).to_string()),
        ("escaped.json", json!(key).to_string().replace('/', "\\/").replace('+', "\\u002B")),
        ("encoded.txt", BASE64_STANDARD.encode(key)),
        ("wrapped.txt", Vec::from_iter(wrapped).join("\n")),
    ]
}

#[test]
#[ignore = "needs openssl and ssh-keygen"]
fn a_real_key_is_found_in_every_layout_and_its_public_half_is_not() {
    let tools = Sandbox::new("");
    tools.sh("set -e
        openssl genrsa -out rsa 2048
        openssl rsa -in rsa -traditional -out rsa-old
        openssl rsa -in rsa -traditional -aes128 -passout pass:plum -out rsa-old-locked
        openssl pkcs8 -in rsa -topk8 -passout pass:plum -out rsa-locked
        openssl ecparam -name prime256v1 -genkey -noout -out ec-old
        openssl genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-521 -out ec
        openssl genpkey -algorithm ed25519 -out ed
        ssh-keygen -q -t ed25519 -N '' -f ssh-ed
        ssh-keygen -q -t ecdsa -N plum-tree -f ssh-locked
        ssh-keygen -q -t rsa -b 2048 -N '' -f ssh-rsa
        openssl pkey -in rsa -pubout -out public
        openssl req -x509 -key rsa -subj /CN=shop.test -out certificate");
    let project = Sandbox::new("");
    let mut expected = Vec::new();
    let private = "rsa rsa-old rsa-old-locked rsa-locked ec-old ec ed ssh-ed ssh-locked ssh-rsa";
    for name in private.split(' ').chain(["public", "certificate"]) {
        for (file, text) in layouts(&tools.read(name)) {
            project.write(&format!("{name}/{file}"), text);
            expected.extend(private.contains(name).then(|| format!("{name}/{file}")));
        }
    }

    let scan = project.try_git_env(["scan", "--json"]).exits(1).json();
    let paths = column(&scan["findings"], "path");
    expected.retain(|path| !paths.contains(&json!(path)));
    assert_eq!(expected, [""; 0], "these keys were missed");
    assert_eq!(paths.len(), private.split(' ').count() * layouts("").len(), "{paths:?}");
    for rule in column(&scan["findings"], "rule") {
        assert!(rule == "private-key" || rule == "encoded-private-key", "{rule}");
    }
}

#[test]
#[ignore = "needs node"]
fn a_real_json_web_key_is_found_and_its_public_half_is_not() {
    let project = Sandbox::new("");
    let script = "for (const type of ['rsa', 'ec', 'ed25519']) {
        const pair = crypto.generateKeyPairSync(type, {modulusLength: 4096, namedCurve: 'P-256'});
        for (const half in pair) {
            const keys = [pair[half].export({format: 'jwk'})];
            fs.writeFileSync(`${type}-${half}.json`, JSON.stringify({keys}, null, 2));
        }
    }";
    project.run("node", ["-e", script]);
    let scan = project.try_git_env(["scan", "--json"]).exits(1).json();
    assert_eq!(
        column(&scan["findings"], "path"),
        ["ec-privateKey.json", "ed25519-privateKey.json", "rsa-privateKey.json"]
    );
}
