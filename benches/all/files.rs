//! Reading and editing large files of each format.

use crate::project::Project;
use crate::random::{BASE62, Random};
use crate::report::verdict;

/// How to generate a large file in one format.
#[derive(Clone, Copy)]
struct Format {
    name: &'static str,
    /// The key that the benchmark changes.
    key: &'static str,
    start: &'static str,
    end: &'static str,
    /// The repeated text. `@` stands for a number, and `%` for a secret (one value in eight).
    block: &'static str,
}

#[rustfmt::skip]
const FORMATS: [Format; 4] = [
    Format {
        name: "big.env", key: "SERVICE_7_POOL", start: "", end: "",
        block: "# The service with the number @.\nSERVICE_@_HOST=service-@.internal.example.com\nSERVICE_@_PORT=8080\nSERVICE_@_POOL=5\nSERVICE_@_ENABLED=true\nSERVICE_@_TITLE=\"The service @\"\nSERVICE_@_PASSWORD=%\nSERVICE_@_REGION_0=europe-west\nSERVICE_@_REGION_1=america-east\n",
    },
    Format {
        name: "big.json", key: "service_7.pool", start: "{\n", end: "  \"end\": true\n}\n",
        block: "  \"service_@\": {\n    \"host\": \"service-@.internal.example.com\",\n    \"port\": 8080,\n    \"pool\": 5,\n    \"enabled\": true,\n    \"title\": \"The service @\",\n    \"password\": \"%\",\n    \"regions\": [\n      \"europe-west\",\n      \"america-east\"\n    ]\n  },\n",
    },
    Format {
        name: "big.yaml", key: "service_7.pool", start: "", end: "",
        block: "# The service with the number @.\nservice_@:\n  host: service-@.internal.example.com\n  port: 8080\n  pool: 5\n  enabled: true\n  title: \"The service @\"\n  password: x%\n  regions:\n    - europe-west\n    - america-east\n",
    },
    Format {
        name: "big.toml", key: "service_7.pool", start: "", end: "",
        block: "# The service with the number @.\n[service_@]\nhost = \"service-@.internal.example.com\"\nport = 8080\npool = 5\nenabled = true\ntitle = \"The service @\"\npassword = \"%\"\nregions = [\"europe-west\", \"america-east\"]\n\n",
    },
];

/// The median milliseconds of `get`, `show` and `set --apply`, in a file of `size` bytes.
fn times(format: Format, size: usize, rounds: usize) -> Vec<f64> {
    let Format { name, key, start, end, block } = format;
    let project = Project::new();
    let mut random = Random(1);
    let mut text = start.to_owned();
    for number in 0.. {
        text += &block.replace('@', &number.to_string()).replace('%', &random.text(BASE62, 24));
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
    let times = project.time_commands(rounds, &lines.each_ref().map(String::as_str));
    assert_eq!(project.run(&format!("git env get -f {name} {key}")), format!("1{}\n", rounds - 1));
    times.into_iter().map(|timing| timing.median).collect()
}

pub fn run() -> bool {
    println!("\n{:<24}{:>10}{:>10}{:>8}", "A large file", "1 MB", "10 MB", "growth");
    let mut all_met = true;
    for format in FORMATS {
        let small = times(format, 1_000_000, 15);
        let large = times(format, 10_000_000, 3);
        for (at, (command, limit_ms)) in
            [("get", 50.0), ("show", 50.0), ("set --apply", 100.0)].into_iter().enumerate()
        {
            let growth = large[at] / small[at];
            let what = format!("{} {command}", format.name);
            let is_fast = small[at] <= limit_ms;
            let is_linear = growth <= 12.0;
            let verdicts =
                [verdict(&format!("{limit_ms} ms"), is_fast), verdict("12x", is_linear)].join(", ");
            println!(
                "{what:<24}{:>7.0} ms{:>7.0} ms{growth:>7.1}x  {verdicts}",
                small[at], large[at]
            );
            all_met &= is_fast && is_linear;
        }
    }
    all_met
}
