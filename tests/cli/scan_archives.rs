//! `scan` inside archives that the real `zip`, `tar`, `gzip` and Python have made.

use serde_json::Value;

use crate::hook_managers::pushed_project;
use crate::sandbox::{BASE62, Sandbox, column, github_token, random_text};

/// Only the rules for config files report this password.
const WEAK_SETTING: &str = "# Settings\nDB_PASSWORD=marmalade\n";

fn location(entry: &Value) -> String {
    let path = entry["path"].as_str().unwrap();
    entry["member"].as_str().map_or(path.into(), |member| format!("{path}!/{member}"))
}

/// The locations of the findings, and `LOCATION: REASON` for everything that was skipped.
#[track_caller]
pub fn scan(project: &Sandbox, arguments: &[&str]) -> (Vec<String>, Vec<String>) {
    let run = project.try_git_env([&["scan", "--json"], arguments].concat());
    let json = run.json();
    let mut found: Vec<_> = json["findings"].as_array().unwrap().iter().map(location).collect();
    found.sort();
    run.exits(i32::from(!found.is_empty()));
    let describe = |it: &Value| format!("{}: {}", location(it), it["reason"].as_str().unwrap());
    (found, json["skipped"].as_array().unwrap().iter().map(describe).collect())
}

#[track_caller]
fn assert_all_start_with(lines: &[String], starts: &[&str]) {
    let matches = lines.iter().zip(starts).all(|(line, start)| line.starts_with(start));
    assert!(matches && lines.len() == starts.len(), "{lines:#?}");
}

/// A project with the files to pack beside it, in `../in`.
fn project_with_input() -> Sandbox {
    let project = pushed_project();
    project.write("../in/a.txt", random_text("filler", BASE62, 100_000));
    project.write("../in/app/.env", WEAK_SETTING);
    project
}

/// Runs `script` in `../in`, with the project's directory in `$out`.
fn pack(project: &Sandbox, script: &str) {
    project.sh(&format!("set -e; out=$PWD; cd ../in; export COPYFILE_DISABLE=1\n{script}"));
}

#[test]
#[ignore = "needs zip"]
fn every_kind_of_archive_is_opened_by_every_scan() {
    let project = project_with_input();
    project.write(
        "../write.py",
        "import sys, zipfile
with zipfile.ZipFile(sys.stdout.buffer, 'w', int(sys.argv[1])) as archive:
    for name in sys.argv[3:]:
        with archive.open(name, 'w', force_zip64=sys.argv[2] == '64') as member:
            member.write(open(name, 'rb').read())",
    );
    // A program that writes to a pipe puts each member's size after its content.
    pack(
        &project,
        r#"files='a.txt app/.env'
        zip -qr "$out/plain.zip" a.txt app
        zip -q0 "$out/stored.zip" $files
        zip -q -fz "$out/zip64.zip" $files
        zip -q - $files | cat > "$out/piped.docx"
        zip -q0 - $files | cat > "$out/piped-stored.whl"
        for method in 0 8; do for bits in 32 64; do
            python3 ../write.py $method $bits $files | cat > "$out/python-$method-$bits"
        done; done
        { printf '#!/bin/sh\nexec java -jar "$0"\n'; cat "$out/plain.zip"; } > "$out/launcher"
        tar cf "$out/plain.tar" ./a.txt ./app
        tar czf "$out/packed.tgz" $files
        { head -c 70000 "$out/plain.tar" | gzip; tail -c +70001 "$out/plain.tar" | gzip
          head -c 900 /dev/zero; } > "$out/parts.tar.gz"
        gzip < app/.env > "$out/prod.env.gz"
        cp "$out/python-0-32" inner.jar
        python3 ../write.py 0 32 inner.jar a.txt | cat > inner.war
        tar czf "$out/nested.tar.gz" inner.war
        mkdir "$out/tests"; cp "$out/plain.zip" "$out/tests/sample.zip""#,
    );
    let archives = "plain.zip stored.zip zip64.zip piped.docx piped-stored.whl python-0-32 \
        python-0-64 python-8-32 python-8-64 launcher plain.tar packed.tgz parts.tar.gz \
        nested.tar.gz!/inner.war!/inner.jar";
    let mut expected: Vec<_> = archives.split(' ').map(|it| format!("{it}!/app/.env")).collect();
    expected.push("prod.env.gz!/prod.env".into());
    expected.sort();
    let expected = (expected, Vec::new());
    assert_eq!(scan(&project, &[]), expected);
    project.git(["add", "."]);
    assert_eq!(scan(&project, &["--staged"]), expected);
    project.commit_all();
    assert_eq!(scan(&project, &["--history"]), expected);
    project.git_env(["hook", "install"]);
    project.try_git(["push"]).exits(1).stdout_has("plain.zip!/app/.env:2: password in DB_PASSWORD");
}

#[test]
fn a_finding_in_an_archive_can_be_allowed_and_blocks_only_while_it_is_new() {
    let project = project_with_input();
    project.git_env(["hook", "install"]);
    project.write("../in/copy/.env", WEAK_SETTING);
    let repack = || {
        pack(&project, r#"tar czf "$out/a.tgz" *"#);
        project.git(["add", "."]);
    };
    let commit = || project.try_git_with_identity(["commit", "-qm", "archive"]);
    repack();
    commit().exits(1).stderr_has("a.tgz!/app/.env:2");

    let sarif = project.try_git_env(["scan", "--format", "sarif"]).exits(1).json();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "a.tgz");
    assert!(result["message"]["text"].as_str().unwrap().contains("line 2 of app/.env"));

    let findings = project.try_git_env(["scan", "--json"]).json()["findings"].clone();
    project.git_env(["scan", "allow", column(&findings, "fingerprint")[0].as_str().unwrap()]);
    assert!(project.read(".git-env-allow").contains("a.tgz!/app/.env"));
    assert_eq!(scan(&project, &[]).0, ["a.tgz!/copy/.env"]);
    for pattern in ["copy/", "a.tgz/copy/.env", "a.tgz!/copy"] {
        project.write(".git-env.toml", format!("[scan]\nallow_paths = ['{pattern}']\n"));
        let skipped = "a.tgz!/copy/.env: it matches scan.allow_paths";
        assert_eq!(scan(&project, &[]), (vec![], vec![skipped.into()]));
    }
    commit().exits(0);

    project.remove(".git-env.toml");
    project.write("../in/b.txt", "harmless");
    repack();
    commit().exits(0);
    project.write("../in/b.txt", github_token("new"));
    repack();
    assert_eq!(scan(&project, &["--staged"]).0, ["a.tgz!/b.txt"]);
}

#[test]
#[ignore = "needs zip"]
fn what_cannot_be_opened_is_named_and_blocks_no_commit() {
    let project = project_with_input();
    project.git_env(["hook", "install"]);
    project.write("a.7z", b"7z\xbc\xaf\x27\x1c\0\x04");
    pack(
        &project,
        r#"zip -q -P plum "$out/locked.zip" app/.env
        python3 -c "import zipfile as z; z.ZipFile('$out/method.zip', 'w', 12).write('a.txt')"
        zip -q whole.zip a.txt app/.env
        head -c 5000 whole.zip > "$out/cut.zip"
        tar czf whole.tgz a.txt; head -c 5000 whole.tgz > "$out/cut.tgz"
        cp app/.env deep; for n in 1 2 3 4 5 6 7 8 9; do gzip -n deep; mv deep.gz deep; done
        cp deep "$out/deep.gz"
        { head -c 5000000 /dev/zero; cat whole.zip; } > "$out/installer""#,
    );
    let (found, skipped) = scan(&project, &[]);
    assert_eq!(found, [""; 0]);
    let expected = [
        "a.7z: it is packed with 7z",
        "cut.tgz: it is damaged",
        "cut.zip: it is damaged",
        "cut.zip!/a.txt: it is damaged",
        "deep.gz: it is an archive inside 8 levels",
        "installer: it ends with a zip archive",
        "locked.zip!/app/.env: it is encrypted",
        "method.zip!/a.txt: it is packed with bzip2",
    ];
    assert_all_start_with(&skipped, &expected);
    project.git_env(["scan"]).stderr_has("; 7 files not scanned, or only in part");
    project.git(["add", "."]);
    let named = "not scanned: locked.zip!/app/.env: it is encrypted";
    project.git_with_identity(["commit", "-qm", "archives"]).stderr_has(named);
    project.git(["push", "-q"]).stderr_has(named);
}

#[test]
#[ignore = "needs zip"]
fn secrets_around_damage_and_outside_members_are_found() {
    let project = project_with_input();
    project.write("../token", format!("{}\n", github_token("outside")));
    pack(
        &project,
        r#"zip -q "$out/middle.zip" a.txt app/.env
        dd if=/dev/zero of="$out/middle.zip" bs=1 seek=3000 count=500 conv=notrunc
        tar czf whole.tgz app a.txt; head -c 50000 whole.tgz > "$out/cut.tgz"
        zip -qz "$out/comment.zip" a.txt < ../token
        gzip < a.txt | cat - ../token > "$out/appended.gz""#,
    );
    let (found, skipped) = scan(&project, &[]);
    assert_eq!(found, ["appended.gz", "comment.zip", "cut.tgz!/app/.env", "middle.zip!/app/.env"]);
    assert_all_start_with(
        &skipped,
        &["cut.tgz: it is damaged", "middle.zip!/a.txt: it is damaged"],
    );
}

#[test]
fn a_member_may_be_larger_than_a_window() {
    let project = project_with_input();
    project.write("../in/dump.sql", "\n".repeat(5_000_000) + &github_token("late"));
    pack(&project, r#"tar czf "$out/a.tgz" dump.sql app"#);
    let run = project.try_git_env(["scan"]).exits(1);
    run.stdout_has("a.tgz!/dump.sql:5000001:").stdout_has("a.tgz!/app/.env:2:");
}

#[test]
fn a_bomb_is_stopped_and_named() {
    let project = project_with_input();
    // This small file holds 1 TB of zeros. They are an allowed member, so no time goes into scanning.
    project.write(".git-env.toml", "[scan]\nallow_paths = ['zeros']\n");
    pack(
        &project,
        r#"python3 -c "
import gzip
zeros = gzip.compress(bytes(1 << 24)) * 256
open('$out/zeros.gz', 'wb').write(gzip.compress(gzip.compress(zeros) * 256))
open('$out/many.env.gz', 'wb').write(gzip.compress(b'DB_PASSWORD=' b'marmalade\n' * 30000))""#,
    );
    let (_, skipped) = scan(&project, &["zeros.gz"]);
    assert_all_start_with(&skipped, &["zeros.gz: it unpacks to more than", "zeros.gz!/zeros: "]);
    let (found, skipped) = scan(&project, &["many.env.gz"]);
    assert!((10_000..30_000).contains(&found.len()));
    assert_all_start_with(&skipped, &["many.env.gz: it has too many secrets"]);
}

#[test]
fn the_name_of_a_member_shows_no_secret_and_no_terminal_escape() {
    let project = project_with_input();
    project.write(".env", "DB_PASSWORD=far-plum-2931\n");
    let token = github_token("name");
    let directory = format!("../in/{token}/far-plum-2931/\x1b[2J");
    project.write(&format!("{directory}/.env"), WEAK_SETTING);
    project.write(&format!("{directory}/a.7z"), b"7z\xbc\xaf\x27\x1c\0\x04");
    pack(&project, r#"tar czf "$out/a.tgz" ghp_*"#);
    let mut output = String::new();
    for format in ["text", "json", "sarif"] {
        let printed = project.try_git_env(["scan", "--format", format]).exits(1).both_streams();
        assert!(printed.contains("2J/.env") && printed.contains("2J/a.7z"), "{printed}");
        output += &printed;
    }
    output += &project.git_env(["scan", "allow", "--all"]).both_streams();
    output += &project.read(".git-env-allow");
    for hidden in [&token, "far-plum-2931", "\x1b"] {
        assert!(!output.contains(hidden), "{output}");
    }
}

#[test]
fn the_metadata_of_an_archive_is_scanned() {
    let project = pushed_project();
    project.write(
        "../write.py",
        r#"import gzip, io, struct, sys, tarfile, zipfile
token = sys.argv[1]
for field, value in [('pax_headers', {'comment': token}), ('linkname', token)]:
    with tarfile.open(field + '.tgz', 'w:gz') as archive:
        member = tarfile.TarInfo('a')
        setattr(member, field, value)
        archive.addfile(member)
for field, start in [('comment', b''), ('extra', struct.pack('<HH', 0x4141, len(token)))]:
    with zipfile.ZipFile(field + '.zip', 'w') as archive:
        member = zipfile.ZipInfo('a')
        setattr(member, field, start + token.encode())
        archive.writestr(member, 'text')
with zipfile.ZipFile('end.zip', 'w') as archive:
    archive.writestr('a', 'text')
    archive.comment = token.encode()
with open('name.txt.gz', 'wb') as out, gzip.GzipFile(token, 'wb', fileobj=out) as packed:
    packed.write(b'text')
app = io.BytesIO()
with zipfile.ZipFile(app, 'w', 8) as archive:
    archive.writestr('a.py', token + '\n#' * 200)
    archive.comment = b'build 12'
open('app.pyz', 'wb').write(b'#!/bin/sh\n' + app.getvalue())"#,
    );
    project.run("python3", ["../write.py", &github_token("metadata")]);
    let (found, skipped) = scan(&project, &[]);
    assert_eq!(
        found,
        [
            "app.pyz!/a.py",
            "comment.zip",
            "end.zip",
            "extra.zip",
            "linkname.tgz",
            "name.txt.gz",
            "pax_headers.tgz"
        ]
    );
    assert_eq!(skipped, [""; 0]);
}

#[test]
fn a_file_that_is_not_opened_is_counted_once_when_the_index_is_scanned_twice() {
    let project = Sandbox::new("DB_PASSWORD=plum-tree-1\n");
    project.write("a.txt", "It is plum-tree-1.");
    project.write("b.xz", b"\xfd7zXZ\0aa");
    project.git(["add", "a.txt", "b.xz"]);
    let scan = project.try_git_env(["scan", "--staged", "--json"]).exits(1).json();
    assert_eq!(scan["files_scanned"], 1);
}
