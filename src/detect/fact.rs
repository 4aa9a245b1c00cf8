//! A detected value, together with the place where it was found.

/// A value that detection found, with its source.
#[derive(Clone, Debug)]
pub struct Fact<T = String> {
    pub value: T,
    /// A file, a `file:line`, or a short description such as "the default of vite".
    pub source: String,
}

impl<T> Fact<T> {
    pub fn new(value: impl Into<T>, source: impl ToString) -> Self {
        Self { value: value.into(), source: source.to_string() }
    }

    /// Makes a fact with another value and the same source.
    pub fn with_value<U>(&self, value: impl Into<U>) -> Fact<U> {
        Fact::new(value, &self.source)
    }
}
