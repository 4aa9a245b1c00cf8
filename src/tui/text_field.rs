//! The text of a prompt, and the keys that edit it.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::value::MASK;

#[derive(Default)]
pub struct TextField {
    pub text: String,
    /// A byte offset into `text`.
    pub cursor: usize,
}

impl TextField {
    pub fn new(text: &str) -> Self {
        Self { text: text.to_owned(), cursor: text.len() }
    }

    /// Inserts pasted text. A terminal sends its line endings as CR. A final line ending is
    /// dropped, because it was copied along with the value and is not part of the value.
    pub fn paste(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        self.insert(text.strip_suffix('\n').unwrap_or(&text));
    }

    fn insert(&mut self, text: &str) {
        self.text.insert_str(self.cursor, text);
        self.cursor += text.len();
    }

    /// The position one step left of the cursor. A mask is one step, so that no edit can leave a
    /// part of it, which would be saved in place of the secret.
    fn previous_position(&self) -> usize {
        let step = if self.text[..self.cursor].ends_with(MASK) { MASK.len() } else { 1 };
        self.text.floor_char_boundary(self.cursor.saturating_sub(step))
    }

    fn next_position(&self) -> usize {
        let step = if self.text[self.cursor..].starts_with(MASK) { MASK.len() } else { 1 };
        self.text.ceil_char_boundary((self.cursor + step).min(self.text.len()))
    }

    pub fn handle_key(&mut self, key: KeyEvent) {
        let previous = self.previous_position();
        let next = self.next_position();
        // Deletes a range, and returns the new position of the cursor.
        let mut delete = |from: usize, to: usize| {
            self.text.replace_range(from..to, "");
            from
        };
        self.cursor = match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char(typed), false) => return self.insert(typed.encode_utf8(&mut [0; 4])),
            (KeyCode::Char('j'), true) => return self.insert("\n"),
            (KeyCode::Char('u'), true) => delete(0, self.cursor),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => delete(previous, self.cursor),
            (KeyCode::Delete, _) => delete(self.cursor, next),
            (KeyCode::Left, _) => previous,
            (KeyCode::Right, _) => next,
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => 0,
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => self.text.len(),
            _ => return,
        };
    }
}
