//! The trait that every note and hint implements.

pub trait Wording {
    /// One line, which starts in lower case and has no full stop.
    fn text(&self) -> String;
}
