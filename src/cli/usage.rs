//! Reports a mistake in the arguments. clap would quote them, and one may be a secret.

use clap::error::{ContextKind, ContextValue};

use super::ui::{Exit, Ui};
use crate::error::{Error, Kind};
use crate::notes::Notes;
use crate::value::MASK;

pub fn report(mut error: clap::Error, notes: Notes) -> Exit {
    if !error.use_stderr() {
        // Help or the version. If the pipe is closed, nobody wants it.
        _ = error.print();
        return Exit::Done;
    }
    let typed = match error.kind() {
        clap::error::ErrorKind::UnknownArgument => ContextKind::InvalidArg,
        clap::error::ErrorKind::InvalidSubcommand => ContextKind::InvalidSubcommand,
        _ => ContextKind::InvalidValue,
    };
    let is_slip = |text: &str| {
        let is_word = text.len() <= 20 && text.bytes().all(|b| b.is_ascii_lowercase() || b == b'-');
        is_word && (typed != ContextKind::InvalidArg || text.starts_with('-'))
    };
    if matches!(error.get(typed), Some(ContextValue::String(text)) if !is_slip(text)) {
        error.insert(typed, ContextValue::String(MASK.into()));
    }
    // The tip on passing it as a value repeats it.
    error.remove(ContextKind::Suggested);

    let text = error.render().to_string();
    let (cause, rest) =
        text.trim_start_matches("error: ").split_once("\n\n").unwrap_or((&text, ""));
    let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let advice = rest
        .lines()
        .map(str::trim)
        .find_map(|line| line.strip_prefix("tip: ").or(line.strip_prefix("Usage: ")));
    let cause = one_line(cause).replace(
        &format!("unexpected argument '{MASK}' found"),
        "an argument is not expected here",
    );
    let error = Error::new(Kind::Usage, cause);
    let error = error.hint(advice.map_or("`git env help` lists the commands".into(), one_line));

    let json = std::env::args_os().any(|argument| argument == "--json");
    let mut ui = Ui::new(notes, json, false, clap::ColorChoice::Auto);
    let exit = ui.fail(&error);
    ui.finish(exit)
}
