//! The values that Compose itself reads from an env file.

use super::budget::Budget;
use super::interpolate::Lookup;
use crate::format::{Document, Loader, LoaderResult};
use crate::fs::TreePath;
use crate::value::{Content, Value, Variables};

/// `lookup` gives the variables of the Compose command. In a reference, they have priority over the
/// lines of the file.
pub fn read_env_file(text: &str, is_raw: bool, lookup: Lookup, budget: &Budget) -> Variables {
    let mut values = Variables::new();
    if !budget.spend(text.len()) {
        return values;
    }
    if is_raw {
        for line in text.lines().map(str::trim_start).filter(|line| !line.starts_with('#')) {
            match line.split_once('=') {
                Some((name, value)) => _ = values.insert(name.to_owned(), Value::new(value)),
                None => values.extend(lookup(line).map(|value| (line.to_owned(), value))),
            }
        }
        return values;
    }
    // Compose reads a file of any name as a dotenv file.
    let path = TreePath::new(".env").unwrap_or_default();
    let Ok(document) = Document::parse(&path, &Content::new(text)) else { return values };
    // A line with only a name passes on the variable of that name.
    let mut offset = 0;
    for line in document.text.expose().split_inclusive('\n') {
        let name = line.trim();
        if let Some(value) = lookup(name)
            && document.entries.iter().all(|entry| !entry.span.contains(&offset))
        {
            values.insert(name.to_owned(), value);
        }
        offset += line.len();
    }
    for entry in &document.entries {
        let LoaderResult::Value(template) = Loader::Compose.read(&document, entry) else {
            continue;
        };
        let value = template
            .expand(&mut |name| Ok(budget.admit(lookup(name).or(values.get(name).cloned()))));
        values.insert(entry.key.clone(), value.unwrap_or_default());
    }
    values
}
