//! Disables the keys of a sops file for which sops would send the user's credentials to a place
//! that only the file names. The MAC does not cover the keys, so the other keys still work.

use std::ops::Range;

use super::sops::{METADATA_PREFIX, SopsFormat};
use crate::format::encoding::Encoding;
use crate::format::nested::{self, NestedSyntax};
use crate::fs::TreePath;
use crate::value::{Value, Variables};

/// sops fails for a key with this address or name, and opens no connection.
const UNUSABLE: &str = "disabled://";

/// The domains of Azure Key Vault. Only Microsoft runs servers in them.
#[rustfmt::skip]
const AZURE_DOMAINS: [&str; 4] =
    [".vault.azure.net", ".managedhsm.azure.net", ".vault.azure.cn", ".vault.usgovcloudapi.net"];

/// The fields that choose no server. A later sops may add one that does, so others are refused.
#[rustfmt::skip]
const HARMLESS_FIELDS: &[&str] = &[
    "age", "azure_kv", "created_at", "enc", "encrypted_comment_regex", "encrypted_regex",
    "encrypted_suffix", "fp", "gcp_kms", "hc_vault", "hckms", "key_groups", "key_id", "kms",
    "lastmodified", "mac", "mac_only_encrypted", "name", "pgp", "recipient", "resource_id",
    "shamir_threshold", "unencrypted_comment_regex", "unencrypted_regex", "unencrypted_suffix",
    "version",
];

/// A file that can be given to sops.
pub struct SafeSopsFile {
    pub text: String,
    /// Why a key was disabled, as a clause for a message.
    pub refusal: Option<&'static str>,
}

/// One value of the metadata.
struct Field {
    /// The steps of its path, without the indexes of lists.
    steps: Vec<String>,
    value: String,
    position: Range<usize>,
}

/// Returns `None` if the metadata has a form that sops might read differently than we do.
pub fn disable_untrusted_sops_keys(
    format: SopsFormat,
    text: &str,
    environment: &Variables,
) -> Option<SafeSopsFile> {
    let (fields, quote) = match format {
        SopsFormat::Dotenv | SopsFormat::Ini => (flat_fields(format, text)?, ""),
        SopsFormat::Json => (nested_fields(NestedSyntax::Json, text)?, "\""),
        SopsFormat::Yaml => (nested_fields(NestedSyntax::Yaml, text)?, "\""),
    };
    let mut safe = SafeSopsFile { text: String::new(), refusal: None };
    let mut position = 0;
    for field in fields {
        if let Verdict::Replace { with, because } = judge(&field, environment)? {
            safe.text.push_str(text.get(position..field.position.start)?);
            safe.text.push_str(&format!("{quote}{with}{quote}"));
            safe.refusal.get_or_insert(because);
            position = field.position.end;
        }
    }
    safe.text.push_str(&text[position..]);
    Some(safe)
}

enum Verdict {
    Keep,
    Replace { with: &'static str, because: &'static str },
}

fn judge(field: &Field, environment: &Variables) -> Option<Verdict> {
    // The names in the encryption context of AWS are the user's own.
    if field.steps.windows(2).any(|pair| pair == ["kms", "context"]) {
        return Some(Verdict::Keep);
    }
    let value = field.value.as_str();
    let equals_variable = |name: &str| {
        let own = environment.get(name).map_or("", Value::expose);
        !own.is_empty() && own.trim_end_matches('/') == value.trim_end_matches('/')
    };
    let (is_trusted, with, because) = match field.steps.last()?.as_str() {
        "vault_address" => (
            equals_variable("VAULT_ADDR"),
            UNUSABLE,
            "its Vault server was not asked, because that is not your VAULT_ADDR",
        ),
        // With `..`, the request would write to any path of the user's Vault.
        "engine_path" | "key_name" => (
            value.split('/').all(|step| step != ".." && has_only(step, "-_.")),
            "disabled",
            "the path of its Vault key is not valid",
        ),
        "vault_url" => (
            is_azure_vault(value),
            UNUSABLE,
            "its azure_kv server was not asked, because that is not a server of Azure",
        ),
        // The region becomes a part of the server's name.
        "arn" => (
            value.starts_with("arn:aws") && is_arn_with_plain_region(value),
            "disabled",
            "the ARN of its KMS key is not valid",
        ),
        "role" => (value.is_empty(), "", "the AWS role that the file names was not assumed"),
        "aws_profile" => (
            value.is_empty() || equals_variable("AWS_PROFILE"),
            "",
            "the AWS profile that the file names was not used, because it is not your AWS_PROFILE",
        ),
        other => return HARMLESS_FIELDS.contains(&other).then_some(Verdict::Keep),
    };
    Some(if is_trusted { Verdict::Keep } else { Verdict::Replace { with, because } })
}

/// Whether `text` has only ASCII letters, digits and the `others`.
fn has_only(text: &str, others: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

fn is_azure_vault(url: &str) -> bool {
    let host = url.strip_prefix("https://").unwrap_or_default().trim_end_matches('/');
    has_only(host, "-.") && AZURE_DOMAINS.iter().any(|domain| host.ends_with(domain))
}

fn is_arn_with_plain_region(arn: &str) -> bool {
    let parts: Vec<_> = arn.split(':').collect();
    parts.len() == 6 && has_only(parts[3], "-")
}

/// The fields of a dotenv or INI file that belong to a key, such as `age__list_0__map_enc`.
fn flat_fields(format: SopsFormat, text: &str) -> Option<Vec<Field>> {
    let mut fields = Vec::new();
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        let start = end;
        end += line.len();
        let line = line.trim_end_matches('\n');
        let is_metadata = format == SopsFormat::Ini || line.starts_with(METADATA_PREFIX);
        if !is_metadata || !line.contains("__map_") {
            continue;
        }
        let (name, value) = line.split_once('=')?;
        let value = if format == SopsFormat::Ini { value.trim_start() } else { value };
        let name = if format == SopsFormat::Ini { name.trim_end() } else { name };
        if format == SopsFormat::Ini && !has_only(name, "_-") {
            return None;
        }
        let steps = name.trim_start_matches(METADATA_PREFIX).split("__map_");
        fields.push(Field {
            steps: steps.filter_map(|step| step.split("__list_").next()).map(Into::into).collect(),
            value: value.to_owned(),
            position: start + line.len() - value.len()..start + line.len(),
        });
    }
    Some(fields)
}

fn nested_fields(syntax: NestedSyntax, text: &str) -> Option<Vec<Field>> {
    let document =
        nested::parse(&TreePath::default(), syntax, Value::new(text), Encoding::PLAIN_UTF_8)
            .ok()?;
    // sops reads the metadata of the first document.
    let first = if document.is_multi_document() { "[0]." } else { "" };
    let mut fields = Vec::new();
    if !document.shadowed.is_empty() {
        return None;
    }
    for entry in &document.entries {
        let Some(key) = entry.key.strip_prefix(first) else { continue };
        let Some(path) = key.strip_prefix("sops.") else {
            // The JSON reader of Go ignores case, also that of letters outside ASCII.
            if key.trim_start_matches('"').to_uppercase().split(['.', '"']).next() == Some("SOPS") {
                return None;
            }
            continue;
        };
        if entry.via_alias {
            return None;
        }
        let steps = path.split('.').filter_map(|step| step.split('[').next());
        fields.push(Field {
            steps: steps.map(Into::into).collect(),
            value: entry.template.as_literal()?.expose().to_owned(),
            position: entry.value.clone(),
        });
    }
    fields.iter().any(|field| field.steps == ["mac"]).then_some(fields)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn safe_text(format: SopsFormat, text: &str) -> Option<String> {
        disable_untrusted_sops_keys(format, text, &Variables::new()).map(|safe| safe.text)
    }

    #[test]
    fn only_a_field_that_chooses_a_server_or_credentials_is_replaced() {
        for (field, value, expected) in [
            ("vault_url", "https://shop.vault.azure.net/", None),
            ("vault_url", "https://example.com/.vault.azure.net", Some(UNUSABLE)),
            ("vault_address", "https://example.com", Some(UNUSABLE)),
            ("key_name", "../../secret", Some("disabled")),
            ("arn", "arn:aws:kms:eu-west-1:1:key/a", None),
            ("arn", "arn:aws:kms:example.com/:1:key/a", Some("disabled")),
            ("role", "arn:aws:iam::1:role/a", Some("")),
            ("aws_profile", "production", Some("")),
        ] {
            for (format, text) in [
                (SopsFormat::Dotenv, "sops_key_groups__list_0__map_kms__list_0__map_@=%\n"),
                (SopsFormat::Ini, "[sops]\nkms__list_0__map_@ = %\n"),
                (SopsFormat::Json, r#"{"@": "a", "sops": {"kms": [{"@": "%"}], "mac": "m"}}"#),
                (SopsFormat::Yaml, "sops:\n  kms:\n  - @: \"%\"\n  mac: m\n---\na: 1\n"),
            ] {
                let with = |value| text.replace('@', field).replace('%', value);
                assert_eq!(safe_text(format, &with(value)), Some(with(expected.unwrap_or(value))));
            }
        }
    }

    #[test]
    fn metadata_that_sops_does_not_write_is_refused() {
        for (format, text) in [
            (SopsFormat::Dotenv, "sops_hc_vault__list_0__map_VAULT_ADDRESS=a\n"),
            (SopsFormat::Json, r#"{"sops": {"mac": "m"}, "SOPS": {"mac": "m"}}"#),
            (SopsFormat::Json, r#"{"sops": {"mac": "m", "kms": [{"endpoint": "a"}]}}"#),
            (SopsFormat::Yaml, "a: &a {vault_address: b}\nsops: {mac: m, hc_vault: [*a]}\n"),
        ] {
            assert_eq!(safe_text(format, text), None, "{text}");
        }
    }
}
