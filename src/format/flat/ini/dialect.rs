//! The programs that read INI, and what the name of a file says about its reader.

use crate::fs::TreePath;

/// The rules by which git env reads a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// Quotes are removed, `;` starts a comment anywhere, and indentation means nothing.
    Php,
    /// Quotes and `;` belong to the value, which goes on in the lines that are indented deeper.
    Python,
    /// Quotes are removed, a comment needs a space before it, and indented lines continue a value.
    #[default]
    Unknown,
}

/// A program that may read a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IniReader {
    /// `parse_ini_file`, or PHP itself.
    Php,
    /// `configparser`.
    Python { interpolation: Interpolation, has_inline_comments: bool },
    /// A library of another language. Most remove quotes, and cut a value at `;` or `#`.
    Other,
}

/// How `configparser` treats references to other keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    Off,
    /// `%(name)s` is a reference, and `%%` is a percent sign.
    Basic,
    /// `${name}` is a reference.
    Extended,
}

impl IniReader {
    /// Both usual ways to use `configparser`.
    pub const ANY_PYTHON: [Self; 2] = [
        Self::Python { interpolation: Interpolation::Basic, has_inline_comments: false },
        Self::Python { interpolation: Interpolation::Off, has_inline_comments: false },
    ];

    pub fn dialect(self) -> Dialect {
        match self {
            Self::Php => Dialect::Php,
            Self::Python { .. } => Dialect::Python,
            Self::Other => Dialect::Unknown,
        }
    }

    pub(in crate::format) fn interpolation(self) -> Interpolation {
        match self {
            Self::Python { interpolation, .. } => interpolation,
            Self::Php | Self::Other => Interpolation::Off,
        }
    }

    pub(in crate::format) fn title(self) -> &'static str {
        match self {
            Self::Php => "PHP",
            Self::Python { .. } => "Python's configparser",
            Self::Other => "common INI libraries",
        }
    }
}

/// What the name and the text of a file say about its reader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    pub dialect: Dialect,
    /// The reader, if the name of the file identifies it.
    pub named_reader: Option<IniReader>,
    /// The file has PHP's own settings, where a section is only a heading.
    pub ignores_sections: bool,
    /// `None` if the file does not show whether Python interpolates its values.
    pub interpolation: Option<Interpolation>,
    pub has_quoted_values: bool,
    /// Whether a value has `=` and no quotes, which is a syntax error in PHP.
    pub has_unquoted_equals: bool,
    /// Whether a value is followed by ` ; text`.
    pub has_semicolon_comments: bool,
    /// Whether a value is followed by ` # text`.
    pub has_hash_comments: bool,
}

impl Style {
    pub fn of_name(path: &TreePath) -> Self {
        let name = path.file_name().to_ascii_lowercase();
        let directory = path.parent().as_str().to_ascii_lowercase();
        let stem = name.trim_start_matches('.').split(['.', '-', '_']).next().unwrap_or_default();
        let is_php_word = |word: &str| {
            word.strip_prefix("php").is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
        };
        let python = |interpolation, has_inline_comments| IniReader::Python {
            interpolation,
            has_inline_comments,
        };
        let is_php_directory = directory.split('/').any(is_php_word)
            && (directory.ends_with("conf.d") || directory.contains("docker"))
            || directory.ends_with("php-fpm");
        let named_reader = match stem {
            "alembic" | "buildout" => Some(python(Interpolation::Basic, false)),
            "setup" if name.contains(".cfg") => Some(python(Interpolation::Basic, false)),
            "supervisor" | "supervisord" => Some(python(Interpolation::Basic, true)),
            "tox" | "pytest" | "mypy" => Some(python(Interpolation::Off, false)),
            "grafana" | "uwsgi" | "my" => Some(IniReader::Other),
            "xdebug" | "opcache" => Some(IniReader::Php),
            _ if name.starts_with(".user.ini") || is_php_directory => Some(IniReader::Php),
            _ => name.split(['.', '-', '_']).any(is_php_word).then_some(IniReader::Php),
        };
        Self {
            dialect: named_reader.map(IniReader::dialect).unwrap_or_default(),
            named_reader,
            ignores_sections: named_reader == Some(IniReader::Php),
            interpolation: match named_reader {
                Some(IniReader::Python { interpolation, .. }) => Some(interpolation),
                _ => None,
            },
            ..Self::default()
        }
    }

    /// The programs that may read the file. `in_project` are those that its project suggests.
    pub fn readers(self, in_project: &[IniReader]) -> Vec<IniReader> {
        if let Some(reader) = self.named_reader {
            return vec![reader];
        }
        let is_in_project = |dialect| in_project.iter().any(|reader| reader.dialect() == dialect);
        let mut readers = in_project.to_vec();
        match self.dialect {
            Dialect::Php if self.ignores_sections || is_in_project(Dialect::Php) => {
                readers = vec![IniReader::Php];
            }
            // If the text and the project contradict each other, both readers must be served.
            Dialect::Php => {
                readers.retain(|reader| *reader != IniReader::Other);
                readers.push(IniReader::Php);
            }
            Dialect::Python if is_in_project(Dialect::Python) => {
                readers.retain(|reader| *reader != IniReader::Php);
            }
            Dialect::Python => readers.extend(IniReader::ANY_PYTHON),
            Dialect::Unknown if !readers.is_empty() => {}
            Dialect::Unknown if self.has_hash_comments => readers.push(IniReader::Other),
            Dialect::Unknown if self.has_unquoted_equals => {
                readers.push(IniReader::Other);
                if !self.has_quoted_values && !self.has_semicolon_comments {
                    readers.extend(IniReader::ANY_PYTHON);
                }
            }
            Dialect::Unknown if self.has_quoted_values || self.has_semicolon_comments => {
                readers.push(IniReader::Php);
            }
            Dialect::Unknown => {
                readers.extend([IniReader::Php].into_iter().chain(IniReader::ANY_PYTHON))
            }
        }
        // The text decides between Python's two usual modes, unless the app's code has done so.
        if IniReader::ANY_PYTHON.iter().all(|reader| readers.contains(reader))
            && let Some(shown) = self.interpolation
        {
            readers.retain(|reader| match reader {
                IniReader::Python { interpolation, .. } => *interpolation == shown,
                IniReader::Php | IniReader::Other => true,
            });
        }
        readers
    }

    /// Whether a comment can follow a value.
    pub fn has_inline_comments(self) -> bool {
        self.dialect != Dialect::Python
            || matches!(
                self.named_reader,
                Some(IniReader::Python { has_inline_comments: true, .. })
            )
    }
}

/// Python's `logging` reads the formats in these sections without interpolation.
pub fn is_read_raw(section: Option<&str>) -> bool {
    section.is_some_and(|section| section.starts_with("formatter_"))
}

/// The name and the length of the reference, such as `%(here)s`, that `text` starts with.
pub fn percent_reference(text: &str) -> Option<(&str, usize)> {
    let inside = text.strip_prefix("%(")?;
    let is_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let (name, rest) = inside.split_at(inside.find(|c| !is_name(c))?);
    let rest = rest.strip_prefix(')')?.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = rest.strip_prefix(['s', 'd'])?;
    (!name.is_empty()).then_some((name, text.len() - rest.len()))
}
