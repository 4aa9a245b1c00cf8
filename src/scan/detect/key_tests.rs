//! Private keys in every layout, and dummies. `tests/cli/private_keys.rs` has real keys.

use super::token_tests::rules;
use crate::secret::tests::assemble;
use crate::secret::{Classifier, Flow, PastSecrets, Redactor, Secrets, StreamMask};
use crate::value::Value;

const RSA_START: &str = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQ";

fn pem(body: &str) -> String {
    let body = assemble(&body.replace('@', RSA_START), 1);
    format!("-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n")
}

#[test]
fn a_dummy_key_is_masked_but_not_reported() {
    let line = assemble("<b64:64>\n", 2);
    for body in [
        "ThisIsNotARealPrivateKeyItIsOnlyHereForTheDocumentation\nAndThisIsTheSecondLineOfIt",
        "<x:64>\n<x:64>",
        "<b64:64>\n<b64:64>",
        "@<b64:14>\n...",
        "@<b64:14>\n<X:64>\n<X:64>",
        "@<b64:14>\nReplaceThisLineWithTheRestOfYourOwnPrivateKeyBeforeYouDeploy",
        "@abcdefghijklmn\nabcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ",
        &format!("@<b64:14>\n{}", line.repeat(6)),
    ] {
        let text = pem(body);
        assert_eq!(rules("key.pem", &text), [""; 0], "{body}");
        let masked = Redactor::by_shape().text(&Value::new(&text));
        assert!(!masked.as_str().contains(&text[28..40]), "{body}");
    }
}

#[test]
fn a_key_with_a_log_prefix_is_masked_line_by_line() {
    let key = pem(&format!("@<b64:14>{}", "\n<b64:64>".repeat(20)));
    let mut mask =
        StreamMask::new(&Classifier::default(), &Secrets::default(), &PastSecrets::default());
    let mut output = Vec::new();
    for line in key.lines().chain(["ready"]) {
        output.extend(mask.feed(format!("[INFO] api | {line}\n").as_bytes(), Flow::Pauses));
    }
    assert_eq!(
        String::from_utf8(output).unwrap(),
        "[INFO] api | ***redacted***\n[INFO] api | ready\n"
    );
}

#[test]
fn a_json_web_key_is_reported_only_with_its_private_member() {
    for (path, text) in [
        ("a.json", r#"{"kty":"EC","crv":"P-256","x":"<b62:43>","@":"<b62:43>"}"#),
        (
            "a.json",
            "{\"keys\": [{\n \"@\": \"<b62:342>\",\n \"key_ops\": [\"sign\"],\n \"kty\": \"RSA\"\n}]}",
        ),
        ("a.json", r#"{"jwk": "{\"@\":\"<b62:43>\",\"kty\":\"OKP\"}"}"#),
        ("a.json", r#"{"jwk": "{\n  \"kty\": \"OKP\",\n  \"@\": \"<b62:43>\"\n}"}"#),
        ("a.js", "const jwk = {\n  kty: 'RSA',\n  n: '<b62:342>',\n  @:\n    '<b62:342>',\n};"),
        ("a.py", "jwk = dict(kty='EC', @='<b62:43>')"),
        ("a.yml", "keys:\n  - @: <b62:43>\n    kty: EC\n  - kty: EC\n    x: <b62:43>\n"),
        ("a.yml", "keys:\n- kty: EC\n  x: <b62:43>\n- kty: EC\n  @: <b62:43>\n"),
    ] {
        let with = |name: &str| rules(path, &assemble(&text.replace('@', name), 1));
        assert_eq!(with("d"), ["json-web-key"], "{text}");
        assert_eq!(with("kid"), [""; 0], "{text}");
    }
    assert_eq!(rules("a.json", &assemble(r#"{"k":"<b62:22>","kty":"oct"}"#, 1)), ["json-web-key"]);
    for text in [
        r#"[{"kty":"EC","x":"<b62:43>"},{"d":"<b62:43>"}]"#,
        "a:\n  d: <b62:43>\nkey:\n  kty: EC\nb:\n  d: <b62:43>\n",
        "list:\n- d: <b62:43>\n- kty: EC\n- d: <b62:43>\n",
        r#"{"kty":"EC","d":"your-private-key-goes-here-in-base64url-encoding"}"#,
    ] {
        assert_eq!(rules("a.yml", &assemble(text, 1)), [""; 0], "{text}");
    }
}
