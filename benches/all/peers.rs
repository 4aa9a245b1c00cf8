//! `get`, `list`, `set` and `run`, compared with other programs that do the same jobs.

use crate::project::{Project, is_on_path};
use crate::report::verdict;
use crate::sample_projects::small_project;

const ROUNDS: usize = 100;
/// `get`, `list` and `run` must be at least this many times as fast as sops.
const SOPS_SPEEDUP: f64 = 4.0;

/// Compares `get`, `list` and `set --apply` with sops, on the same variables.
pub fn read_and_write() -> bool {
    let project = small_project();
    print_header("Compared with sops");
    if !encrypt_with_sops(&project) {
        return true;
    }
    let get = compare(
        &project,
        "git env get SERVICE_1_URL",
        r#"sops decrypt --extract ["SERVICE_1_URL"] sops.env"#,
        Some(SOPS_SPEEDUP),
    );
    let list = compare(&project, "git env list", "sops decrypt sops.env", Some(SOPS_SPEEDUP));
    compare(
        &project,
        "git env set SERVICE_0_TOKEN=round-{}-of-the-benchmark --apply",
        r#"sops set sops.env ["SERVICE_0_TOKEN"] "round-{}-of-the-benchmark""#,
        None,
    );
    get && list
}

/// Compares `run` with other programs that pass variables to a command. Only sops has a target.
pub fn run_command() -> bool {
    let project = small_project();
    project.write(
        ".git-env.toml",
        "[vars]\n\
         SERVICE_1_URL = { type = \"url\", required = true }\n\
         SETTING_2 = { pattern = \"^value\" }\n",
    );
    print_header("run, with 50 variables and two rules");
    let ours = "git env run -- true";
    let dotenvx = "dotenvx run --no-armor --no-native --no-1password --no-bitwarden -- true";
    for peer in ["dotenv run -- true", dotenvx] {
        if is_on_path(peer) {
            compare(&project, ours, peer, None);
        } else {
            println!("not measured: `{peer}` is not on PATH");
        }
    }
    if !encrypt_with_sops(&project) {
        return true;
    }
    compare(&project, ours, "sops exec-env sops.env true", Some(SOPS_SPEEDUP))
}

fn print_header(title: &str) {
    println!("\n{title:<38}{:>12}{:>10}{:>10}", "git env ms", "peer ms", "speedup");
}

/// Times both commands and prints one row. Returns false if `min_speedup` is missed.
fn compare(project: &Project, ours: &str, peer: &str, min_speedup: Option<f64>) -> bool {
    project.run(ours);
    project.run(peer);
    let timings = project.time_commands(ROUNDS, &[ours, peer]);
    let our_ms = timings[0].median;
    let peer_ms = timings[1].median;
    let speedup = peer_ms / our_ms;
    print!("{peer:<38.37}{our_ms:>12.2}{peer_ms:>10.2}{speedup:>10.2}");
    let Some(target) = min_speedup else {
        println!();
        return true;
    };
    let met = speedup >= target;
    println!("  {}", verdict(&format!("{target}x"), met));
    met
}

/// Writes an encrypted copy of `.env` to `sops.env`. Returns false if sops is not installed.
fn encrypt_with_sops(project: &Project) -> bool {
    if !is_on_path("sops") || !is_on_path("age-keygen") {
        println!("not measured: `sops` or `age-keygen` is not on PATH");
        return false;
    }
    // This is the default key file of sops, in the project's temporary HOME.
    project.write("../.config/sops/age/keys.txt", project.run("age-keygen"));
    let recipient = project.run("age-keygen -y ../.config/sops/age/keys.txt");
    let encrypted = project.run(&format!("sops encrypt --age {} .env", recipient.trim()));
    project.write("sops.env", encrypted);
    true
}
