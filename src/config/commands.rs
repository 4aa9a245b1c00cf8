//! Reads a shell command as a list of words, with the `package.json` scripts that it runs.

use std::collections::BTreeSet;

use serde_json::Value as Json;

/// The words of `command`, followed by the words of each script of `manifest` that it runs.
pub fn words_with_scripts(manifest: &Json, command: &str) -> Vec<String> {
    let mut words = words_of(command);
    let mut seen_scripts = BTreeSet::new();
    let mut index = 0;
    while let [previous, word, ..] = &words[index..] {
        // concurrently writes `npm run NAME` as `npm:NAME`.
        let is_run = ["run", "npm", "pnpm", "yarn", "bun"].contains(&previous.as_str());
        if let Some(name) = word.strip_prefix("npm:").or(is_run.then_some(word))
            && let Some(script) = manifest["scripts"][name].as_str()
            && seen_scripts.insert(name.to_owned())
        {
            words.extend(words_of(script));
        }
        index += 1;
    }
    words
}

/// Splits an argument or a shell command into words. A program in `node_modules` is reduced to its
/// name, as a script would call it.
pub fn words_of(text: &str) -> Vec<String> {
    let words = text.split(|c: char| c.is_whitespace() || ";&|()".contains(c));
    let simplify = |word: &str| {
        let word = word.replace(['"', '\''], "");
        match word.rsplit_once('/') {
            Some((path, name)) if path.contains("node_modules/") => name.to_owned(),
            _ => word,
        }
    };
    words.filter(|word| !word.is_empty()).map(simplify).collect()
}

/// The value in `NAME VALUE` or `NAME=VALUE`. The words after `--` belong to another program.
pub fn option_value<'a>(words: &[&'a str], name: &str) -> Option<&'a str> {
    let mut options = words.iter().copied().take_while(|word| *word != "--");
    let is_option = |rest: &&str| rest.is_empty() || rest.starts_with('=');
    let rest = options.find_map(|word| word.strip_prefix(name).filter(is_option))?;
    rest.strip_prefix('=').or_else(|| options.next())
}

/// The files in `node --env-file=FILE` or `dotenv -e FILE`, from lowest to highest priority. They are
/// loaded before the app's own loader runs.
pub fn env_files_in<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let mut files = Vec::new();
    let mut is_dotenv_option = false;
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        match word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value))) {
            ("dotenv", None) => is_dotenv_option = true,
            // dotenv-cli prefers its first file, and Node its last.
            ("-e", None) if is_dotenv_option => _ = files.splice(..0, words.next()),
            ("--env-file" | "--env-file-if-exists" | "DOTENV_CONFIG_PATH", value) => {
                files.extend(value.or_else(|| words.next()));
            }
            _ => is_dotenv_option = false,
        }
    }
    files
}
