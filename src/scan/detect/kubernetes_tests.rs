//! The values of Kubernetes Secrets that are reported, and those that are not.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::token_tests::{rules, scan};
use crate::secret::tests::assemble;

/// A Secret with `value` under `stringData`, and one with its base64 under `data`.
fn both_forms(key: &str, value: &str) -> [String; 2] {
    let indented = value.replace('\n', "\n    ");
    [
        format!("kind: Secret\nstringData:\n  {key}: |-\n    {indented}\n"),
        format!("kind: Secret\ndata:\n  {key}: {}\n", BASE64_STANDARD.encode(value)),
    ]
}

fn docker_config(password: &str) -> String {
    let auth = BASE64_STANDARD.encode(format!("ci:{password}"));
    format!(r#"{{"auths":{{"registry.shop.test":{{"auth":"{auth}"}}}}}}"#)
}

#[test]
fn a_value_is_found_in_every_layout() {
    for (path, text) in [
        ("a.yml", "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n@:\n  stripe: % # live\n"),
        ("a.yml", "\u{feff}@:\r\n  stripe: '%'\r\nkind: \"Secret\"\r\n"),
        (
            "a.yml",
            "kind: ConfigMap\n@:\n  a: %\n---\n@: # ours\n  stripe: >-\n    %\nkind: Secret\n---\n@:\n  b: %\n",
        ),
        (
            "a.yml",
            "kind: List\nitems:\n- @:\n    a: %\n  kind: ConfigMap\n- @:\n    stripe: %\n  kind: Secret\n- @:\n    b: %\n",
        ),
        ("a.yml", "items:\n  - kind: Secret\n    @: {stripe: %}\n"),
        ("a.yml", "kind: Secret\n@:\n  \"stripe\": \"%\"\n"),
        ("a.yml", "{kind: Secret, @: {stripe: %}}"),
        (
            "chart/templates/a.yaml",
            "{{- if .Values.on }}\nkind: Secret\nmetadata:\n  labels:\n{{ include \"labels\" . | indent 4 }}\n@:\n  {{- if .Values.a }}\n  a: {{ .Values.a | b64enc }}\n{{- end }}\n  stripe: \"%\"\n{{- end }}\n",
        ),
        ("a.sh", "kubectl apply -f - <<EOF\nkind: Secret\n@:\n  stripe: %\nEOF\n"),
        (
            "a.json",
            r#"{"items":[{"@":{"a":"%"},"kind":"ConfigMap"},{"@":{"stripe":"%"},"metadata":{"a":"}\"{"},"kind":"Secret"}]}"#,
        ),
        ("a.json", "{\n  \"kind\" : \"Secret\",\n  \"@\": {\n    \"stripe\": \"%\"\n  }\n}\n"),
        ("a.json", "{\n  \"@\": {\"stripe\": \"%\"},\n  \"kind\": \"Secret\"\n}\n"),
        ("a.ts", "apply({\n  kind: 'Secret',\n  @: { a: value2OfA, stripe: '%' },\n});\n"),
    ] {
        let plain = "Falcon2031!";
        for (field, value) in
            [("stringData", plain.into()), ("data", BASE64_STANDARD.encode(plain))]
        {
            let text = text.replace('@', field).replace('%', &value);
            let found = scan(path, &text);
            let found =
                Vec::from_iter(found.iter().map(|it| (it.name.as_deref(), it.secret.expose())));
            assert_eq!(found, [(Some("stripe"), value.as_bytes())], "{text}");
        }
    }
}

#[test]
fn a_secret_is_found_under_any_key() {
    for (key, value) in [
        ("a", "hunter22x9"),
        ("a", "<hex:32>"),
        ("a", "<hex:8>-<hex:4>-<hex:4>-<hex:4>-<hex:12>"),
        ("password", "sunshine"),
        ("password", "[Falcon2031"),
        ("header", "Bearer <b62:32>"),
        ("keyfile", "<b64:64>\n<b64:64>"),
        ("passphrase", "correct horse battery staple"),
        ("url", "postgres://shop:Falcon2031@db/shop"),
        ("alerts", "https://chat.shop.test/hooks/<b62:26>"),
        ("app.ini", "[db]\nhost = db\npassword = Falcon2031"),
        ("tls.key", "-----BEGIN PRIVATE KEY-----\nMC4CAQAwBQYDK2VwBCIEI<b64:43>\n"),
        (".dockerconfigjson", &docker_config("Falcon2031")),
    ] {
        for text in both_forms(key, &assemble(value, 1)) {
            assert_eq!(rules("a.yml", &text).len(), 1, "{text}");
        }
    }
    let binary_key = assemble("kind: Secret\ndata:\n  aes: <b64:64>\n", 1);
    assert_eq!(rules("a.yml", &binary_key), ["kubernetes-secret"]);
}

#[test]
fn settings_placeholders_and_public_values_are_not_reported() {
    for (key, value) in [
        ("password", "changeme"),
        ("password", "postgres"),
        ("api-token", "your-token-here"),
        ("password", "${DB_PASSWORD}"),
        ("password", "{{ .Values.password1 }}"),
        ("username", "shop_user2024"),
        ("client-id", "<hex:32>"),
        ("a", "db-1.shop.svc.cluster.local:5432"),
        ("a", "10.20.30.40"),
        ("a", "eu-central-1"),
        ("a", "ops@shop.test"),
        ("a", "604800"),
        ("a", "false"),
        ("a", "warning"),
        ("a", "https://shop.test/api/v2"),
        ("a", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI<b64:43>"),
        ("a", "-----BEGIN CERTIFICATE-----\nMIID<b64:60>\n-----END CERTIFICATE-----"),
        ("app.ini", "[db]\nhost = db1"),
        (".dockerconfigjson", &docker_config("password")),
    ] {
        for text in both_forms(key, &assemble(value, 1)) {
            assert_eq!(rules("a.yml", &text), [""; 0], "{text}");
        }
    }
}

#[test]
fn other_kinds_and_encrypted_secrets_are_not_reported() {
    for text in [
        "kind: ConfigMap\ndata:\n  a: <b62:32>\n",
        "kind: SealedSecret\nspec:\n  encryptedData:\n    a: AgB<b64:200>\n",
        "kind: ExternalSecret\nspec:\n  data:\n  - remoteRef:\n      version: <b62:32>\n",
        "kind: SecretStore\ndata:\n  a: <b62:32>\n",
        "kind: Gateway\nref:\n  kind: Secret\n  name: a\ndata:\n  a: <b62:32>\n",
        "kind: Secret\ndata:\n  a: ENC[AES256_GCM,data:<b64:20>,iv:<b64:43>=,type:str]\nsops:\n  mac: <b62:32>\n",
    ] {
        assert_eq!(rules("a.yml", &assemble(text, 1)), [""; 0], "{text}");
    }
}
