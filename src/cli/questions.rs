//! Open questions, at the terminal.

use super::ui::Ui;
use crate::display::visible;
use crate::error::{Error, Kind, Result};
use crate::value::Value;
use crate::workspace::Questions;

fn given(text: String) -> Option<Value> {
    (!text.is_empty()).then(|| Value::new(text))
}

fn ended() -> Error {
    Error::new(Kind::Usage, "the input ended before the questions did; nothing was changed")
        .hint("`--yes` asks none")
}

impl Questions for Ui {
    fn asks(&self) -> bool {
        self.asks()
    }

    fn line(&mut self, question: &str) -> Result<Option<Value>> {
        self.ask(question, ": ").map(given).ok_or_else(ended)
    }

    fn hidden(&mut self, question: &str) -> Result<Option<Value>> {
        self.send();
        rpassword::prompt_password(format!("{} (hidden): ", visible(question)))
            .map(given)
            .map_err(|_| ended())
    }

    fn choose(&mut self, question: &str, choices: &[&str]) -> Result<char> {
        let marked: Vec<_> =
            choices.iter().map(|choice| format!("[{}]{}", &choice[..1], &choice[1..])).collect();
        let usual = choices.last().map_or("", |choice| &choice[..1]);
        loop {
            self.send();
            self.say(question);
            let answer = self
                .ask("", &format!("  {}? [{usual}] ", marked.join(", ")))
                .ok_or_else(ended)?
                .to_lowercase();
            let answer = if answer.is_empty() { usual } else { &answer };
            if let Some(letter) = choices
                .iter()
                .find(|choice| choice.starts_with(answer))
                .and_then(|choice| choice.chars().next())
            {
                return Ok(letter);
            }
        }
    }
}
