//! Compares git env with a real loader: the order of the files, reading, and writing.

use serde_json::{Map, Value, json};

use crate::sandbox::{Run, Sandbox, random_text};

/// Assignments that loaders read differently. Each may refer to `K`, and has a key of its own.
const LINES: &[&str] = &[
    "PLAIN=a",
    "EMPTY=",
    "SPACE=a b",
    "PADDED= a ",
    "SPACED = a",
    "  INDENTED=a",
    "export EXPORTED=a",
    "DOT.TED=a",
    "DASH-ED=a",
    "COMMENT=a # note",
    "QUOTED_COMMENT=\"a\" # note",
    "HASH=a#b",
    "SINGLE='a $K b'",
    "DOUBLE=\"a $K b\"",
    "BACKTICK=`a`",
    "NESTED='\"a\"'",
    "BRACES=x${K}y",
    "LEADING=$K",
    "UNDEFINED=pa$word",
    "DEFAULT=x${NONE:-d}",
    "DOLLARS=a$$K",
    "ESCAPED_DOLLAR=\"pa\\$word\"",
    "ESCAPED_QUOTE=\"a\\\"b\"",
    "ESCAPED_LINE=\"a\\nb\"",
    "BACKSLASHES=\"a\\\\b\"",
    "LINES=\"a\nb\"",
    "WINDOWS=a\r",
    // This line is last, because Vite 8 on Node.js 20 also loses the key below it.
    "COLON: a",
];

/// Values that every loader can read, and that `set` therefore never refuses.
const ORDINARY_VALUES: [&str; 7] = ["", "two words", "it's", "a\"b", "a#b", "é=&;|", "C:\\new"];
const AWKWARD_VALUES: [&str; 10] = [
    "pa$word",
    "${A}",
    "$2b$10$abc",
    "it's \"$5\"",
    " a ",
    "C:\\new\\",
    "a\\\\b",
    "one\ntwo",
    "$(echo x)",
    "a$b$",
];

/// A project, and a real program that reads its files.
pub struct RealLoader {
    pub project: Sandbox,
    /// A shell command that prints the variables that the program has loaded, as a JSON object.
    /// `$TOOLS` is the directory of the installed tools.
    script: String,
}

impl RealLoader {
    /// A project in which git env must detect `loader` from the `manifest` with this `text`.
    pub fn new(loader: &str, (manifest, text): (&str, &str), script: &str) -> Self {
        let project = Sandbox::new("K=k\n");
        project.write(".gitignore", ".env*\n");
        project.write(manifest, text);
        assert_eq!(project.git_env_json(["explain", "K"])["loader"], loader);
        Self { project, script: script.to_owned() }
    }

    /// Runs the program with the shell `variables`, such as `NODE_ENV=test`.
    fn run(&self, variables: &str) -> Run {
        let tools = concat!(env!("CARGO_MANIFEST_DIR"), "/target/ci-tools");
        self.project.try_sh(&format!(
            "export TOOLS='{tools}' NODE_PATH='{tools}/npm/node_modules' DO_NOT_TRACK=1 {variables}; {}",
            self.script
        ))
    }

    pub fn loaded(&self, variables: &str) -> Value {
        self.run(variables).exits(0).json()
    }

    /// The variables that git env gives to a program.
    fn resolved(&self, variables: &str) -> Value {
        self.project.sh(&format!("{variables} git env export --format json --reveal")).json()
    }

    /// Checks that git env and the program agree on `keys`.
    pub fn assert_agrees_on(&self, variables: &str, keys: &[&str]) {
        let (loaded, resolved) = (self.loaded(variables), self.resolved(variables));
        let differences: Vec<_> = keys
            .iter()
            .filter(|key| loaded[key] != resolved[key])
            .map(|key| format!("{key}: loaded {}, resolved {}", loaded[key], resolved[key]))
            .collect();
        assert!(differences.is_empty(), "with `{variables}`: {differences:#?}");
    }

    /// Checks which files are read, and in which order, with each set of shell `variables`.
    pub fn assert_same_file_order(&self, variables: &[&str]) {
        let modes = ["development", "dev", "test", "production", "staging"];
        let of_modes =
            modes.iter().flat_map(|mode| [format!(".env.{mode}"), format!(".env.{mode}.local")]);
        let files: Vec<_> =
            [".env".into(), ".env.local".into()].into_iter().chain(of_modes).collect();
        // Each pair of files shares one key, whose value shows which of the two wins.
        let key = |a: usize, b: usize| format!("PAIR_{}_{}", a.min(b), a.max(b));
        let mut keys = Vec::new();
        for (a, file) in files.iter().enumerate() {
            let own: Vec<_> = (0..files.len()).map(|b| key(a, b)).collect();
            self.project
                .write(file, own.iter().map(|key| format!("{key}={file}\n")).collect::<String>());
            keys.extend(own);
        }
        assert_eq!(self.loaded("")["PAIR_0_0"], ".env");
        for variables in variables {
            self.assert_agrees_on(variables, &keys.iter().map(String::as_str).collect::<Vec<_>>());
        }
        files.iter().for_each(|file| self.project.remove(file));
    }

    /// Checks that `LINES` are read alike. The program must fail on each of the `rejected` keys,
    /// and git env must say so. The `left_out` keys are not compared.
    pub fn assert_same_reading(&self, rejected: &[&str], left_out: &[&str]) {
        let mut text = String::from("K=k\n");
        let mut keys = Vec::new();
        for line in LINES {
            let key = line
                .trim_start_matches("export")
                .trim_start()
                .split([' ', '=', ':'])
                .next()
                .unwrap();
            if rejected.contains(&key) {
                self.project.write(".env", format!("{line}\n"));
                self.project.git_env(["list"]).stderr_has("rejects the whole file");
                assert!(!self.run("").both_streams().trim_start().starts_with('{'), "{line}");
            } else if !left_out.contains(&key) {
                text += &format!("{line}\n");
                keys.push(key);
            }
        }
        self.project.write(".env", text);
        assert!(!self.project.git_env(["list"]).both_streams().contains("rejects"));
        self.assert_agrees_on("", &keys);
    }

    /// Sets many values, and checks that the program reads each that `set` accepts. Of the fixed
    /// values, `set` must refuse exactly the `refused` ones.
    pub fn assert_reads_what_is_written(&self, refused: &[&str]) {
        self.project.write(".env", "");
        let fixed: Vec<_> = ORDINARY_VALUES.into_iter().chain(AWKWARD_VALUES).collect();
        let random =
            (0..120).map(|n| random_text(&n.to_string(), "abn1 #=$$\\\\'\"`{}(:-\n\t", 1 + n % 7));
        let values = fixed.iter().map(|value| value.to_string()).chain(random);
        let named: Vec<_> = values.enumerate().map(|(n, value)| (format!("V{n}"), value)).collect();
        let expected: Map<_, _> =
            named.chunks(25).flat_map(|batch| self.set_accepted(batch)).collect();
        let refused_fixed =
            named[..fixed.len()].iter().filter(|(name, _)| !expected.contains_key(name));
        let refused_fixed: Vec<_> = refused_fixed.map(|(_, value)| value.as_str()).collect();
        let (loaded, resolved) = (self.loaded(""), self.resolved(""));
        for (name, value) in &expected {
            assert_eq!(
                [&loaded[name], &resolved[name]],
                [value; 2],
                "{name} in\n{}",
                self.project.read(".env")
            );
        }
        assert_eq!(refused_fixed, refused);
        let least = if refused.is_empty() { 125 } else { 80 };
        assert!(expected.len() > least, "only {} values were written", expected.len());
    }

    /// Sets the variables of `batch` together, without those that `set` refuses by name. Returns the
    /// variables that were set.
    fn set_accepted(&self, batch: &[(String, String)]) -> Vec<(String, Value)> {
        let mut batch = batch.to_vec();
        loop {
            let assignments = batch.iter().map(|(name, value)| format!("{name}={value}"));
            let mut command = self.project.command("git");
            let set = command.args(["env", "set", "--apply"]).args(assignments).output().unwrap();
            if set.status.success() {
                return batch.into_iter().map(|(name, value)| (name, json!(value))).collect();
            }
            let error = String::from_utf8(set.stderr).unwrap();
            assert_eq!(set.status.code(), Some(1), "{error}");
            let is_named =
                |(name, _): &(String, String)| error.contains(&format!("new value of {name} "));
            batch.remove(batch.iter().position(is_named).expect(&error));
        }
    }
}
