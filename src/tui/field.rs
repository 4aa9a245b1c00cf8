//! Text that is being typed.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Default)]
pub struct Field {
    pub text: String,
    /// In bytes.
    pub cursor: usize,
}

impl Field {
    pub fn with(text: &str) -> Self {
        Self { text: text.to_owned(), cursor: text.len() }
    }

    /// A terminal sends each line end of a paste as CR. The last one belongs to the copying.
    pub fn paste(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        self.insert(text.strip_suffix('\n').unwrap_or(&text));
    }

    fn insert(&mut self, text: &str) {
        self.text.insert_str(self.cursor, text);
        self.cursor += text.len();
    }

    pub fn press(&mut self, key: KeyEvent) {
        let before = self.text.floor_char_boundary(self.cursor.saturating_sub(1));
        let after = self.text.ceil_char_boundary((self.cursor + 1).min(self.text.len()));
        let mut cut = |from: usize, to: usize| {
            self.text.replace_range(from..to, "");
            from
        };
        self.cursor = match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char(typed), false) => return self.insert(typed.encode_utf8(&mut [0; 4])),
            (KeyCode::Char('j'), true) => return self.insert("\n"),
            (KeyCode::Char('u'), true) => cut(0, self.cursor),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => cut(before, self.cursor),
            (KeyCode::Delete, _) => cut(self.cursor, after),
            (KeyCode::Left, _) => before,
            (KeyCode::Right, _) => after,
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => 0,
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => self.text.len(),
            _ => return,
        };
    }
}
