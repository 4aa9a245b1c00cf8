//! The syntaxes that are parsed into a tree.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NestedSyntax {
    Json,
    Yaml,
    Toml,
}

impl NestedSyntax {
    pub fn name(self) -> &'static str {
        match self {
            Self::Json => "JSON",
            Self::Yaml => "YAML",
            Self::Toml => "TOML",
        }
    }
}
