//! Reading and editing large files of each format.

use crate::project::{BASE62, Dice, Project};
use crate::verdict;

/// A file's name, the key to change, its start and end, and a block in which `@` is a number and `%`
/// a secret. One value in eight is a secret.
#[rustfmt::skip]
const FORMATS: [(&str, &str, [&str; 2], &str); 4] = [
    ("big.env", "SERVICE_7_POOL", ["", ""],
     "# The service with the number @.\nSERVICE_@_HOST=service-@.internal.example.com\nSERVICE_@_PORT=8080\nSERVICE_@_POOL=5\nSERVICE_@_ENABLED=true\nSERVICE_@_TITLE=\"The service @\"\nSERVICE_@_PASSWORD=%\nSERVICE_@_REGION_0=europe-west\nSERVICE_@_REGION_1=america-east\n"),
    ("big.json", "service_7.pool", ["{\n", "  \"end\": true\n}\n"],
     "  \"service_@\": {\n    \"host\": \"service-@.internal.example.com\",\n    \"port\": 8080,\n    \"pool\": 5,\n    \"enabled\": true,\n    \"title\": \"The service @\",\n    \"password\": \"%\",\n    \"regions\": [\n      \"europe-west\",\n      \"america-east\"\n    ]\n  },\n"),
    ("big.yaml", "service_7.pool", ["", ""],
     "# The service with the number @.\nservice_@:\n  host: service-@.internal.example.com\n  port: 8080\n  pool: 5\n  enabled: true\n  title: \"The service @\"\n  password: x%\n  regions:\n    - europe-west\n    - america-east\n"),
    ("big.toml", "service_7.pool", ["", ""],
     "# The service with the number @.\n[service_@]\nhost = \"service-@.internal.example.com\"\nport = 8080\npool = 5\nenabled = true\ntitle = \"The service @\"\npassword = \"%\"\nregions = [\"europe-west\", \"america-east\"]\n\n"),
];

/// The medians of `get`, `show` and `set --apply`.
fn times(
    (name, key, [start, end], block): (&str, &str, [&str; 2], &str),
    size: usize,
    rounds: usize,
) -> Vec<f64> {
    let (project, mut dice, mut text) = (Project::new(), Dice(1), start.to_owned());
    for number in 0.. {
        text += &block.replace('@', &number.to_string()).replace('%', &dice.text(BASE62, 24));
        if text.len() >= size {
            break;
        }
    }
    project.write(".gitignore", "big.*\n");
    project.write(name, text + end);
    project.run(&format!("git env set -f {name} {key}=6 --apply"));
    let lines = [
        format!("get -f {name} {}", key.replace("pool", "host").replace("POOL", "HOST")),
        format!("show {name}"),
        format!("set -f {name} {key}=1{{}} --apply"),
    ];
    let lines = lines.map(|line| format!("git env {line}"));
    let times = project.race(rounds, &lines.each_ref().map(String::as_str));
    assert_eq!(project.run(&format!("git env get -f {name} {key}")), format!("1{}\n", rounds - 1));
    times.into_iter().map(|(median, _)| median).collect()
}

pub fn run() -> bool {
    println!("\n{:<24}{:>10}{:>10}{:>8}", "A large file", "1 MB", "10 MB", "growth");
    let mut all_met = true;
    for format in FORMATS {
        let (small, large) = (times(format, 1_000_000, 15), times(format, 10_000_000, 3));
        for (at, (command, most)) in
            [("get", 50.0), ("show", 50.0), ("set --apply", 100.0)].into_iter().enumerate()
        {
            let (growth, what) = (large[at] / small[at], format!("{} {command}", format.0));
            let (is_fast, is_linear) = (small[at] <= most, growth <= 12.0);
            let verdicts =
                [verdict(&format!("{most} ms"), is_fast), verdict("12x", is_linear)].join(", ");
            println!(
                "{what:<24}{:>7.0} ms{:>7.0} ms{growth:>7.1}x  {verdicts}",
                small[at], large[at]
            );
            all_met &= is_fast && is_linear;
        }
    }
    all_met
}
