//! Editing in the terminal UI: a file in the user's editor, and a URL that has a password.

use crate::sandbox::{Sandbox, files_under};
use crate::tui::Screen;

/// An editor that shows the file, and appends each line that is typed. `save` and `crash` end it.
const LINE_EDITOR: &str = r#"
trap 'echo interrupted' INT
clear; cat "$1"; echo "editing $(basename "$1")"
while :; do
    read -r line || { [ -t 0 ] && continue; exit 1; }
    case $line in
        save) exit 0 ;;
        crash) stty raw -echo; exit 3 ;;
        fix) sed -i.old '$d' "$1" ;;
        *) echo "$line" >> "$1"; echo "added $line" ;;
    esac
done
"#;

fn open_with_editor(project: &Sandbox) -> Screen<'_> {
    project.write("../editor", LINE_EDITOR);
    Screen::open(project, "EDITOR='sh ~/editor'")
}

/// The text of each draft that is left in the user's state directory.
fn drafts(project: &Sandbox) -> Vec<String> {
    let mut files = files_under(&project.home);
    files.retain(|path| path.iter().any(|part| part == "drafts"));
    files.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect()
}

#[test]
#[ignore = "needs tmux"]
fn the_editor_gets_the_terminal_and_a_redacted_copy_of_the_selected_variables_file() {
    let project = Sandbox::new("A=1\n");
    project.write(".env.local", "TOKEN=plum-tree-1\n");
    let screen = open_with_editor(&project);
    let editor = screen.press(&["Down", "v"], "editing .env.local");
    assert!(editor.contains("TOKEN=***redacted***") && !editor.contains("plum"));
    // Each of these letters is also a key of the UI.
    for line in ["quad=1", "dead=2", "axe=3"] {
        screen.press(&[line, "Enter"], &format!("added {line}"));
    }
    screen.press(&["C-c"], "interrupted");
    screen.press(&["save", "Enter"], "Changes (3)");
    assert_eq!(drafts(&project), [""; 0]);

    // The keys of one edited file are applied together, and the question says so.
    screen.press(&["2", "o"], "Apply only quad, dead, axe?");
    screen.press(&["y"], "applied 3 changes");
    assert_eq!(project.read(".env.local"), "TOKEN=plum-tree-1\nquad=1\ndead=2\naxe=3\n");
    screen.press(&["q"], "exit 0, restored");
}

#[test]
#[ignore = "needs tmux"]
fn text_that_is_refused_can_be_edited_again() {
    let project = Sandbox::new("A=1\n");
    let screen = open_with_editor(&project);
    screen.press(&["v"], "editing .env");
    screen.press(&["save", "Enter"], "nothing was changed in the editor");
    screen.press(&["v"], "editing .env");
    let refused = screen.press(&["B=2", "Enter", "C='", "Enter", "save", "Enter"], "[y/N]");
    assert!(refused.contains("no closing quote"), "{refused}");
    assert!(screen.press(&["y"], "editing .env").contains("B=2"));
    screen.press(&["fix", "Enter", "save", "Enter"], "staged 1 change");
    assert_eq!(drafts(&project), [""; 0]);
    assert!(!screen.press(&["q"], "exit 0, restored").contains("draft"));
}

#[test]
#[ignore = "needs tmux"]
fn an_editor_that_crashes_loses_neither_the_text_nor_the_terminal() {
    let project = Sandbox::new("A=1\n");
    let screen = open_with_editor(&project);
    screen.press(&["v"], "editing .env");
    screen.press(&["B=2", "Enter", "crash", "Enter"], "the editor failed");
    screen.press(&["n"], "q quit");
    assert!(screen.press(&["q"], "exit 0, restored").contains("saved in a draft file"));
    assert_eq!(drafts(&project), ["A=1\nB=2\n"]);
    assert_eq!(project.read(".env"), "A=1\n");
}

#[test]
#[ignore = "needs tmux"]
fn editing_a_url_keeps_its_redacted_password() {
    let project = Sandbox::new(
        "HOST=db\nA_URL='pg://app:plum$tree-1@db/one'\nB_URL=pg://app:plum-tree-2@${HOST}/one\n",
    );
    let screen = Screen::open(&project, "");
    let prompt = screen.press(&["e"], "keeps its value");
    assert!(prompt.contains("│ pg://app:***redacted***@db/one") && !prompt.contains("plum"));
    screen.press(&["Enter"], "the value stays the same");
    screen.press(&["e", "-a", "Enter"], "Changes (1)");
    screen.wait_for("staged for .env: pg://app:***redacted***@db/one-a");
    // The second edit starts from the staged value, and changes the host.
    screen.press(&[&["e"][..], &["Left"; 6], &["2", "Enter"]].concat(), "@db2/one-a");
    screen.press(&["Down", "e", "-b", "Enter"], "Changes (2)");
    screen.press(&["2", "a"], "applied 2 changes");
    project.git_env(["set", "HOST=new", "--apply"]);
    assert_eq!(
        ["A_URL", "B_URL"].map(|key| project.get(key)),
        ["pg://app:plum$tree-1@db2/one-a", "pg://app:plum-tree-2@new/one-b"]
    );
}

#[test]
#[ignore = "needs tmux"]
fn a_mask_is_deleted_as_a_whole_and_is_refused_in_another_place() {
    let project = Sandbox::new("URL=pg://app:plum-tree-1@db\n");
    let screen = Screen::open(&project, "");
    screen.press(&["e", "C-u", "http://a/?q=***redacted***", "Enter"], "cannot tell which secret");
    let typing = screen.press(&["e", "Left", "Left", "Left", "BSpace", "plum-tree-2"], "(hidden)");
    assert!(!typing.contains("plum"));
    screen.press(&["Enter"], "Changes (1)");
    screen.press(&["2", "a"], "applied 1 change");
    assert_eq!(project.read(".env"), "URL=pg://app:plum-tree-2@db\n");
}
