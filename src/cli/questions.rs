//! Asks an operation's questions on the terminal: free text, hidden text, or a choice.

use super::ui::Ui;
use crate::display::escape_control_characters;
use crate::error::{Error, Kind, Result};
use crate::project::Questions;
use crate::query::PackageChooser;
use crate::value::Value;

fn non_empty_value(text: String) -> Option<Value> {
    (!text.is_empty()).then(|| Value::new(text))
}

fn input_ended() -> Error {
    let message = "the input ended before all questions were answered; nothing was changed";
    Error::new(Kind::Usage, message).hint_text("use `--yes` to skip the questions")
}

impl PackageChooser for Ui {
    /// There is no default, so that Enter alone never changes the wrong package.
    fn choose_package(&mut self, reason: &str, directories: &[String]) -> Option<usize> {
        if !self.can_ask() {
            return None;
        }
        self.flush_with_notes();
        self.say(reason);
        for (index, directory) in directories.iter().enumerate() {
            self.say(format!("  {}  {directory}", index + 1));
        }
        loop {
            let answer = self.ask("Which package?", " [number, or Enter to cancel] ")?;
            if answer.is_empty() {
                return None;
            }
            let number = answer.parse().ok().filter(|it| (1..=directories.len()).contains(it));
            let named = || directories.iter().position(|directory| *directory == answer);
            if let Some(index) = number.map(|number: usize| number - 1).or_else(named) {
                return Some(index);
            }
        }
    }
}

impl Questions for Ui {
    fn can_ask(&self) -> bool {
        self.can_ask()
    }

    fn ask_line(&mut self, question: &str) -> Result<Option<Value>> {
        self.ask(question, ": ").map(non_empty_value).ok_or_else(input_ended)
    }

    fn ask_hidden_line(&mut self, question: &str) -> Result<Option<Value>> {
        self.flush_with_notes();
        rpassword::prompt_password(format!("{} (hidden): ", escape_control_characters(question)))
            .map(non_empty_value)
            .map_err(|_| input_ended())
    }

    /// Returns the first letter of the chosen word. The last of `choices` is the default.
    fn choose(&mut self, question: &str, choices: &[&str]) -> Result<char> {
        let labels: Vec<_> =
            choices.iter().map(|choice| format!("[{}]{}", &choice[..1], &choice[1..])).collect();
        let default = choices.last().map_or("", |choice| &choice[..1]);
        let prompt = format!("  {}? [{default}] ", labels.join(", "));
        loop {
            self.flush_with_notes();
            self.say(question);
            let answer = self.ask("", &prompt).ok_or_else(input_ended)?.to_lowercase();
            let answer = if answer.is_empty() { default } else { &answer };
            let chosen = choices.iter().find(|choice| choice.starts_with(answer));
            if let Some(letter) = chosen.and_then(|choice| choice.chars().next()) {
                return Ok(letter);
            }
        }
    }
}
