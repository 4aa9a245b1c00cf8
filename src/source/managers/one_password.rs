//! Fetches from 1Password: many secrets with `op inject`, and a single one with `op read`.

use memchr::memmem;

use super::calls::Calls;
use super::reference::{Reference, Request, invalid};
use super::secret::{Answer, Secret};
use crate::crypto::random_id;
use crate::error::Result;

pub fn check(reference: &Reference) -> Result<()> {
    let parts: Vec<_> = reference.request.path.split('/').collect();
    if parts.len() < 3 || parts.contains(&"") {
        return Err(invalid("a reference to 1Password has the form op://VAULT/ITEM/FIELD"));
    }
    Ok(())
}

/// Whether the value is a one-time password, which is useless after a few seconds.
pub fn is_one_time_password(request: &Request) -> bool {
    request.options.values().any(|value| matches!(value.to_lowercase().as_str(), "otp" | "totp"))
}

pub fn fetch(calls: &Calls, requests: &[&Request]) -> Vec<Answer> {
    let addresses: Vec<_> = requests.iter().map(|request| address(request)).collect();
    let batch: Vec<_> = addresses.iter().filter(|address| fits_template(address)).collect();
    // One bad reference fails the whole batch. Single calls then show which one it was.
    let mut injected = inject(calls, &batch).unwrap_or_default().into_iter();
    let answer = |address: &String| if fits_template(address) { injected.next() } else { None };
    calls.for_each_unanswered(&addresses, addresses.iter().map(answer).collect(), |address| {
        Secret::new(calls.run(&["read", "--no-newline", address])?.expose())
    })
}

pub fn by_hand(request: &Request) -> Vec<String> {
    vec!["read".into(), address(request)]
}

fn address(request: &Request) -> String {
    let mut address = format!("op://{}", request.path);
    for (index, (name, value)) in request.options.iter().enumerate() {
        address += &format!("{}{name}={value}", if index == 0 { '?' } else { '&' });
    }
    address
}

/// In a template, `op` would act on braces and quotes, expand `$NAME`, and drop a final space.
fn fits_template(address: &str) -> bool {
    !address.ends_with(' ')
        && address.chars().all(|c| c.is_ascii_alphanumeric() || " -_./:?=&".contains(c))
}

fn inject(calls: &Calls, addresses: &[&String]) -> Option<Vec<Answer>> {
    if addresses.len() < 2 {
        return None;
    }
    // No secret can contain this mark. It is printable, because `op` drops control characters.
    let mark = format!("<{}>", random_id::<16>().ok()?);
    let mut template = mark.clone();
    for address in addresses {
        template += &format!("{{{{ {address} }}}}{mark}");
    }
    let output = calls.run_program("op", &["inject"], Some(template.as_bytes())).ok()?;
    let output = output.expose();
    let marks: Vec<_> = memmem::find_iter(output, &mark).collect();
    let secrets = marks.windows(2).map(|pair| Secret::new(&output[pair[0] + mark.len()..pair[1]]));
    (marks.len() == addresses.len() + 1).then(|| secrets.collect())
}
