//! Shows output in git's pager when it does not fit on the screen.

use std::io::{self, IsTerminal};

use anstream::adapter::strip_str;
use terminal_size::{Height, Width, terminal_size};
use unicode_width::UnicodeWidthStr;

use crate::git::Repo;
use crate::process::run_pager;

/// Returns true if the pager of `repo` has shown `output`. Otherwise the caller must print it.
pub fn page_if_long(repo: &Repo, output: &[u8]) -> bool {
    if output.is_empty() || !io::stdout().is_terminal() || !fills_screen(output) {
        return false;
    }
    repo.pager().is_some_and(|pager| run_pager(&pager, output))
}

fn fills_screen(output: &[u8]) -> bool {
    let Some((Width(columns), Height(rows))) = terminal_size() else { return false };
    let columns = usize::from(columns).max(1);
    let rows = usize::from(rows);
    // A line that is wider than the terminal wraps, and takes several rows.
    let rows_of_line = |line| strip_str(line).to_string().width().div_ceil(columns).max(1);
    String::from_utf8_lossy(output).lines().take(rows).map(rows_of_line).sum::<usize>() >= rows
}
