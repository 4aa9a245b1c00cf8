//! What git env reads from and writes to `.properties` and INI files, compared with Java's
//! `Properties`, Python's `configparser` and PHP's `parse_ini_file`.

use std::collections::BTreeMap;

use crate::sandbox::{Sandbox, random_text};

type Values = BTreeMap<String, String>;

/// Prints each file twice, as a stream and through a UTF-8 reader, as one JSON object in a line.
const JAVA: &str = r#"import java.io.*; import java.util.*;
class Read {
  static String json(Object text) { var out = new StringBuilder("\"");
    for (char c : text.toString().toCharArray()) out.append(String.format("\\" + "u%04x", (int) c));
    return out + "\""; }
  public static void main(String[] files) throws Exception {
    for (var file : files) for (int mode = 0; mode < 2; mode++) {
      var found = new Properties(); var in = new FileInputStream(file);
      if (mode == 0) found.load(in); else found.load(new InputStreamReader(in, "UTF-8"));
      var out = new StringJoiner(",", "{", "}");
      found.forEach((key, value) -> out.add(json(key) + ":" + json(value)));
      System.out.println(out); } } }"#;
const PHP: &str = r#"echo json_encode(parse_ini_file($argv[1], true)["s"]);"#;
const PYTHON: &str = r#"import configparser, json, sys
c = getattr(configparser, sys.argv[2])(); c.read(sys.argv[1], sys.argv[3]); print(json.dumps(dict(c["s"])))"#;

/// Values that some reader treats specially, and seeded random ones.
fn hard_values(random_count: usize) -> Vec<String> {
    #[rustfmt::skip]
    let chosen = [
        "", "plain", "two words", " lead", "trail ", "a=b", "a;b", "a ; b", "a#b", "a #b", "#a", ";a",
        "\"q\"", "it's", "a\\b", "a\\", "\\\\host\\x", "pa$word", "${HOME}", "$", "5%", "%%",
        "%(nothing)s", "none", "no way", "PHP_EOL", "007", "one\ntwo", "\none\n\ntwo", "a\r\nb",
        "a\"\nb", "gr\u{fc}n", "\u{20ac}\u{1f600}", "\\u0041", "=a", ":a", "a\tb", "[a]", "{a}",
        "https://u@h:1/p?a=b&c=%20",
    ];
    let random =
        (0..random_count).map(|n| random_text(&n.to_string(), "ab1 \"'\\$%;#=:{}()!\n", 1 + n % 7));
    chosen.into_iter().map(String::from).chain(random).collect()
}

/// Sets a key for each value, and returns those that were not refused, by their names.
fn set_all(project: &Sandbox, file: &str, section: &str, values: &[String]) -> Values {
    let mut wanted: Values =
        values.iter().enumerate().map(|(n, it)| (format!("v{n}"), it.clone())).collect();
    loop {
        let assignments: Vec<_> =
            wanted.iter().map(|(name, value)| format!("{section}{name}={value}")).collect();
        let mut arguments = vec!["set", "--apply", "-f", file];
        arguments.extend(assignments.iter().map(String::as_str));
        let run = project.try_git_env(arguments);
        if run.code == 0 {
            return wanted;
        }
        let count = wanted.len();
        wanted.retain(|name, _| !run.stderr.contains(&format!("cannot change {section}{name} in")));
        assert!(run.code == 1 && wanted.len() < count, "{}", run.stderr);
    }
}

fn listed(project: &Sandbox, file: &str, section: &str) -> Values {
    let listing = project.git_env_json(["list", "--reveal", "-f", file]);
    let pair = |variable: &serde_json::Value| {
        let name = variable["name"].as_str().unwrap().strip_prefix(section).unwrap();
        let name = serde_json::from_str(name)
            .ok()
            .filter(|_| name.starts_with('"'))
            .unwrap_or_else(|| name.to_owned());
        (name, variable["value"].as_str().unwrap().to_owned())
    };
    listing["variables"].as_array().unwrap().iter().map(pair).collect()
}

fn ignoring_flat_files() -> Sandbox {
    let project = Sandbox::new("");
    project.write(".git/info/exclude", "*.ini\n*.properties\n");
    project
}

#[test]
#[ignore = "needs java"]
fn java_reads_what_is_written_and_git_env_reads_what_java_reads() {
    let project = ignoring_flat_files();
    let mut expected = Vec::new();
    let starts: [&[u8]; 6] = [
        b"",
        b"v1 = old\\\n  er\nv2:old\nv3 old\nv4\nv5=old\\",
        b"# gr\xfcn\r\nv1=old\r\n",
        b"! gr\xc3\xbcn\rv1=old\r",
        b"v1=old\nv1=older\n",
        b"v1=old\\\n",
    ];
    let values = hard_values(150);
    for (index, start) in starts.iter().enumerate() {
        let file = format!("w{index}.properties");
        project.write(&file, start);
        let written = set_all(&project, &file, "", &values);
        assert_eq!(written.len(), values.len());
        assert_eq!(listed(&project, &file, ""), written);
        expected.push((file, written));
    }
    for index in 0..4 {
        let file = format!("r{index}.properties");
        // Each line has its own name, so that no value hides another. The empty line keeps it
        // from being taken for the rest of a wrapped secret.
        let line = |n| {
            format!("k{n}{}\n\n", random_text(&format!("{index} {n}"), "ant \t=:#!\\\\\n\r", 6))
        };
        project.write(&file, (0..200).map(line).collect::<String>());
        expected.push((file.clone(), listed(&project, &file, "")));
    }
    project.write("../Read.java", JAVA);
    let mut arguments = vec!["../Read.java"];
    arguments.extend(expected.iter().map(|(file, _)| file.as_str()));
    let output = project.run("java", arguments).stdout;
    assert_eq!(output.lines().count(), 2 * expected.len());
    for (index, line) in output.lines().enumerate() {
        let (file, values) = &expected[index / 2];
        assert_eq!(serde_json::from_str::<Values>(line).unwrap(), *values, "{file}");
    }
}

fn read_by_php(project: &Sandbox, file: &str) -> Values {
    serde_json::from_str(&project.run("php", ["-r", PHP, file]).stdout).unwrap()
}

fn read_by_python(project: &Sandbox, file: &str, class: &str, encoding: &str) -> Values {
    serde_json::from_str(&project.run("python3", ["-c", PYTHON, file, class, encoding]).stdout)
        .unwrap()
}

#[test]
#[ignore = "needs php"]
fn php_reads_what_is_written_in_a_php_project() {
    let project = ignoring_flat_files();
    project.write("composer.json", "{}");
    let values = hard_values(200);
    for (index, start) in [
        "[s]\nv1 = old ; why\nv2 = \"old\"\nv3 = 'old'\nv5 = ; none\nv6=old",
        "\u{feff}[s]\r\nv1=old\r\n",
        "[s]\rv1=old\r",
    ]
    .iter()
    .enumerate()
    {
        let file = format!("a{index}.ini");
        project.write(&file, start);
        let written = set_all(&project, &file, "s.", &values);
        assert!(written.len() + 3 >= values.len(), "{}", written.len());
        assert_eq!(read_by_php(&project, &file), written);
        assert_eq!(listed(&project, &file, "s."), written);
    }
}

#[test]
fn configparser_reads_what_is_written_with_the_options_in_the_code() {
    let values = hard_values(10);
    let cases: [(&str, &[u8], &str); 3] = [
        ("ConfigParser", b"[s]\nv1 = old\nv2 =\n    a\n    b", "utf-8"),
        ("RawConfigParser", b"\xef\xbb\xbf[s]\r\nv1: old\r\n", "utf-8-sig"),
        ("ConfigParser", b"[s]\rv1: old\r", "utf-8"),
    ];
    for (class, start, encoding) in cases {
        let project = ignoring_flat_files();
        project.write("app.py", format!("configparser.{class}().read('app.ini')\n"));
        project.write("app.ini", start);
        let written = set_all(&project, "app.ini", "s.", &values);
        for needed in ["a=b", "a ; b", "\"q\"", "5%", "%(nothing)s", "one\ntwo"] {
            assert!(written.values().any(|value| value == needed), "{needed}");
        }
        assert_eq!(read_by_python(&project, "app.ini", class, encoding), written);
        assert_eq!(listed(&project, "app.ini", "s."), written);
    }
}

#[test]
#[ignore = "needs php"]
fn without_evidence_only_a_form_on_which_all_readers_agree_is_written() {
    let project = ignoring_flat_files();
    project.write("app.ini", "[s]\nv1 = old\n");
    let written = set_all(&project, "app.ini", "s.", &hard_values(10));
    for needed in ["two words", "pa$word", "a#b", "a\\b", "gr\u{fc}n"] {
        assert!(written.values().any(|value| value == needed), "{needed}");
    }
    assert_eq!(read_by_php(&project, "app.ini"), written);
    for class in ["ConfigParser", "RawConfigParser"] {
        assert_eq!(read_by_python(&project, "app.ini", class, "utf-8"), written);
    }
}

#[test]
fn configparser_reads_what_is_written_to_a_file_that_does_not_show_its_dialect() {
    for (options, value, shown) in [
        ("", "a #b", "a #b"),
        ("", "a ; b", "a ; b"),
        ("", "\"y\"", "\"y\""),
        ("interpolation=configparser.ExtendedInterpolation()", "pa$word", "pa$$word"),
    ] {
        let project = ignoring_flat_files();
        let code = format!(
            "import configparser\nc = configparser.ConfigParser({options})\nc.read('app.ini')\n\
             print(*c['s'].values(), sep='|')\n"
        );
        project.write("app.py", code);
        project.write("app.ini", "[s]\nx = old\n");
        let read = || project.run("python3", ["app.py"]).stdout;
        let (x, y) = (format!("s.x={value}"), format!("s.y={value}"));
        project.git_env(["set", "-f", "app.ini", &x, &y, "--apply"]);
        assert_eq!(read(), format!("{value}|{value}\n"));
        assert_eq!(project.get_with(["-f", "app.ini", "s.x"]), shown);
        project.git_env(["set", "-f", "app.ini", "s.x=new", "--apply"]);
        assert_eq!(read(), format!("new|{value}\n"));
    }
}
