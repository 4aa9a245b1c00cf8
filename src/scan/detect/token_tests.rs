//! Tokens that need a name, and tokens that are encoded.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::detector::Detector;
use super::own::OwnSecrets;
use super::stream::Occurrence;
use crate::secret::Classifier;
use crate::secret::tests::assemble;
use crate::value::Value;

pub fn scan(path: &str, text: &str) -> Vec<Occurrence> {
    static DETECTOR: std::sync::LazyLock<Detector> =
        std::sync::LazyLock::new(|| Detector::new(Classifier::default(), OwnSecrets::none()));
    DETECTOR.read_whole(path, text.as_bytes())
}

pub fn rules(path: &str, text: &str) -> Vec<String> {
    scan(path, text).into_iter().map(|occurrence| occurrence.rule).collect()
}

fn wrap(text: &str, width: usize, separator: &str) -> String {
    let lines = text.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap());
    Vec::from_iter(lines).join(separator)
}

#[test]
fn a_token_with_a_common_prefix_is_found_under_its_usual_name() {
    for (name, shape) in [
        ("BEAMER_API_KEY", "b_<b62:43>="),
        ("CURSOR_API_KEY", "key_<hex:64>"),
        ("DEEPSEEK_API_KEY", "sk-<hex:32>"),
        ("FACEBOOK_APP_TOKEN", "<digits:15>|<b62:27>"),
        ("FULLSTORY_API_KEY", "na1.<b62:60>"),
        ("GOCARDLESS_ACCESS_TOKEN", "live_<b62:40>"),
        ("LOB_API_KEY", "live_<hex:35>"),
        ("LOB_API_KEY", "test_<hex:35>"),
        ("OKTA_API_TOKEN", "00<b62:40>"),
        ("TELNYX_API_KEY", "KEY<0123456789ABCDEF:32>_<b62:22>"),
        ("WANDB_API_KEY", "<hex:40>"),
        ("YC_SECRET_ACCESS_KEY", "YC<b62:38>"),
    ] {
        let count = |path: &str, template: &str| {
            let text = |seed| template.replace('%', &assemble(shape, seed));
            (0..100).filter(|seed| rules(path, &text(*seed)).len() == 1).count()
        };
        let found = [count(".env", &format!("{name}=%")), count("a.py", &format!("{name} = '%'"))];
        assert!(found.iter().all(|count| *count >= 97), "{name} {shape}: {found:?}");
        assert_eq!(count("a.py", "print('%')"), 0, "{shape}");
    }
}

#[test]
fn a_token_is_found_in_base64_at_every_alignment_and_offset() {
    for (rule, shape) in [
        ("github-token", "ghp_<crc:30>"),
        ("aws-access-key-id", "AKIA<b32:16>"),
        ("mailchimp-key", "<hex:32>-us14"),
        ("hugging-face-token", "hf_<b62:34>"),
    ] {
        let token = assemble(shape, 1);
        let json = format!(r#"{{"é": "???>>>", "a": "{token}", "b": "~~~"}}"#);
        let texts = [token.clone(), format!("me:{token}"), format!("you:{token}\n"), json];
        for text in texts.into_iter().chain([format!("user:{token}")]) {
            for encoded in [BASE64_STANDARD.encode(&text), BASE64_URL_SAFE_NO_PAD.encode(&text)] {
                for offset in 0..16 {
                    let line = format!("{}send('Basic {encoded}", " ".repeat(offset));
                    assert_eq!(rules("a.js", &line), [rule], "{text}: {line}");
                    assert_eq!(rules("a.js", &format!("{line}')\n")), [rule], "{text}: {line}");
                }
            }
        }
    }
}

#[test]
fn a_token_is_found_wherever_wrapped_base64_breaks_it() {
    let token = assemble("ghp_<crc:30>", 1);
    for (width, separator) in [(64, "\n  "), (76, "\r\n"), (60, "\\n"), (76, "\" +\n  \"")] {
        for before in 0..120 {
            let encoded = BASE64_STANDARD.encode(format!("{} {token}", "a".repeat(before)));
            let text = format!("blob: |\n  {}\nnext: 1\n", wrap(&encoded, width, separator));
            assert_eq!(rules("a.yml", &text), ["github-token"], "{text}");
        }
    }
}

#[test]
fn the_next_setting_is_not_read_as_a_wrapped_line() {
    let encoded = BASE64_STANDARD.encode(assemble("account:ghp_<crc:30>", 1));
    assert_eq!(encoded.len(), 64);
    for next in ["data: 1", "MODE=a", "MODE=\"a\"", "echo done", "done", "fi"] {
        assert_eq!(rules("a.sh", &format!("A={encoded}\n{next}\n")), ["github-token"], "{next}");
    }
}

#[test]
fn a_finding_in_base64_names_the_encoding_and_shows_none_of_it() {
    let login = BASE64_STANDARD.encode(assemble("me:ghp_<crc:30>", 1));
    let nested = BASE64_STANDARD.encode(format!(r#"{{"first": "plum", "login": "{login}"}}"#));
    let found = scan("a.js", &format!("\nsend('{nested}')"));
    assert_eq!((found[0].line, &*found[0].description), (2, "GitHub token in base64"));
    assert_eq!(found[0].prefix, Value::new("send('"));
}

#[test]
fn a_token_is_found_in_url_encoding() {
    let encode = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let webhook = assemble("https://hooks.slack.com/services/T<b32:10>/B<b32:10>/<b62:24>", 1);
    let token = assemble("ghp_<crc:30>", 1);
    let key = assemble("-----BEGIN PRIVATE KEY-----\nMC4CAQAwBQYDK2VwBCIEI<b64:43>\n", 1);
    for (rule, encoded) in [
        ("slack-webhook", webhook.replace(':', "%3A").replace('/', "%2f")),
        ("slack-webhook", encode(&encode(&webhook))),
        ("telegram-bot-token", encode(&assemble("<digits:10>:AA<b62:33>", 1))),
        ("azure-storage-key", encode(&assemble("AccountKey=<b64:86>==", 1))),
        ("github-token", encode(&token)),
        ("github-token", token.bytes().map(|byte| format!("%{byte:02x}")).collect()),
        ("private-key", encode(&key).replace("%20", "+")),
    ] {
        let text = format!("open('https://shop.test/?a=1&next={encoded}&b=2')");
        assert_eq!(rules("a.js", &text), [rule], "{text}");
    }
}

#[test]
fn encoded_placeholders_and_binary_data_are_not_reported() {
    let placeholder = BASE64_STANDARD.encode(assemble("user:ghp_<x:36>", 1));
    let image = assemble("<b64:300000>", 1);
    for text in [placeholder, wrap(&image, 76, "\n"), image, assemble("ghp%5F<x:36>", 1)] {
        assert_eq!(rules("a.js", &text), [""; 0]);
    }
}

proptest::proptest! {
    #![proptest_config(crate::proptest_config::seeded(4000))]

    #[test]
    fn no_structure_makes_the_readers_panic(
        text in "\u{feff}?(kind: Secret\n|\"kind\":\"Secret\"|data:|stringData: |a: |\n  |- |kty: EC|d: |-----BEGIN PRIVATE KEY-----|-----END|MHcCAQEEIAb1xZ9q7Ab1xZ9q7|QUtJQVE3WjJY(NFI1VDZNM0syUDc)|%2F|[-=:\"'\\\\ \n{},#|!&%é]){0,16}",
    ) {
        for occurrence in scan("a.yml", &text) {
            proptest::prop_assert!(!occurrence.secret.expose().is_empty());
        }
    }
}
