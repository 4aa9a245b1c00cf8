//! Has dotenvx decrypt the ciphertexts of a file.
//!
//! dotenvx gets only the public keys and the ciphertexts, each in single quotes. It then expands
//! nothing and runs no `$(command)`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use super::program::{EncryptionTools, ToolCall};
use crate::diagnostic::FormatHint;
use crate::error::Result;
use crate::format::{DOTENVX_KEYS_FILE, DotenvxFile, EncryptionTool, dotenvx_private_keys};
use crate::fs::TreePath;
use crate::store::Store;
use crate::value::{Value, Variables};

const INPUT: &str = ".env";
const NAME_PREFIX: &str = "GIT_ENV_CIPHERTEXT_";

impl EncryptionTools<'_> {
    /// The plain text of each ciphertext in `file`, by ciphertext.
    pub(super) fn dotenvx_plain_texts(
        &self,
        store: &Store,
        path: &Path,
        file: &DotenvxFile,
    ) -> Result<BTreeMap<Value, Value>> {
        let ciphertexts = file.ciphertexts();
        if ciphertexts.is_empty() {
            return Ok(BTreeMap::new());
        }
        let mut input = String::new();
        for (name, key) in &file.public_keys {
            _ = writeln!(input, "{name}='{}'", key.expose());
        }
        for (index, ciphertext) in ciphertexts.iter().enumerate() {
            let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=:".contains(c);
            if !ciphertext.expose().chars().all(is_base64) {
                return Err(self.failure(path, "an encrypted value is damaged"));
            }
            _ = writeln!(input, "{NAME_PREFIX}{index}='{}'", ciphertext.expose());
        }
        let mut values = self.dotenvx_get(store, path, &input)?;
        let plain_text = |(index, ciphertext): (usize, &&Value)| {
            let text = values.remove(&format!("{NAME_PREFIX}{index}"))?;
            (text != ciphertext.expose()).then(|| ((*ciphertext).clone(), Value::new(text)))
        };
        let texts: Option<_> = ciphertexts.iter().enumerate().map(plain_text).collect();
        texts.ok_or_else(|| {
            let error = self.failure(path, "dotenvx left a value encrypted");
            error.hint(self.run_by_hand(EncryptionTool::Dotenvx, path))
        })
    }

    fn dotenvx_get(
        &self,
        store: &Store,
        path: &Path,
        input: &str,
    ) -> Result<BTreeMap<String, String>> {
        let tool = EncryptionTool::Dotenvx;
        let keys_file = path.with_file_name(DOTENVX_KEYS_FILE);
        let keys_file =
            store.checked_real_path_anywhere(&keys_file, &self.display_name(&keys_file))?;
        let keys_file = keys_file.to_string_lossy();
        let run = |command: &[&str], environment: &Variables| {
            let arguments = &[command, &["-f", INPUT, "-fk", &keys_file]].concat();
            let input = input.as_bytes();
            self.run(&ToolCall { tool, path, input_name: INPUT, input, arguments, environment })
        };
        let get = |environment: &Variables| {
            // A decrypted `op://` or `bw://` must not be fetched without the user's consent.
            let mut environment = environment.clone();
            for name in ["DOTENVX_NO_1PASSWORD", "DOTENVX_NO_BITWARDEN"] {
                environment.insert(name.to_owned(), Value::new("true"));
            }
            run(&["get", "--strict", "--overload"], &environment)
        };
        let mut environment = self.dotenvx_environment(store);
        let mut output = get(&environment)?;
        if !output.is_success {
            // Those two variables also hide a private key that the user keeps in such a manager.
            let pair = run(&["keypair"], &environment)?;
            let pair: BTreeMap<String, Option<String>> =
                serde_json::from_str(pair.stdout.expose()).unwrap_or_default();
            let keys = pair.into_iter().filter(|(name, _)| name.starts_with("DOTENV_PRIVATE_KEY"));
            let keys: Variables =
                keys.filter_map(|(name, key)| Some((name, Value::new(key?)))).collect();
            if !keys.is_empty() {
                environment.extend(keys);
                output = get(&environment)?;
            }
        }
        if output.is_success
            && let Ok(values) = serde_json::from_str(output.stdout.expose())
        {
            return Ok(values);
        }
        let stderr = output.stderr.expose();
        if stderr.contains("DECRYPTION_FAILED") || stderr.contains("_PRIVATE_KEY]") {
            let cause = "dotenvx has no private key that fits, or a value is damaged";
            return Err(self.failure(path, cause).hint(FormatHint::ProvideDotenvxKey));
        }
        Err(self.failure(path, "dotenvx failed").hint(self.run_by_hand(tool, path)))
    }

    fn dotenvx_environment(&self, store: &Store) -> Variables {
        let mut environment = self.environment.clone();
        // These would make dotenvx read more files, or ignore errors.
        environment.retain(|name, _| !name.starts_with("DOTENV_CONFIG_"));
        // The packages of a monorepo often share one file of keys.
        let shared =
            TreePath::new(DOTENVX_KEYS_FILE).and_then(|file| store.read_file(&file).ok().flatten());
        for (name, key) in shared.iter().flat_map(dotenvx_private_keys) {
            environment.entry(format!("{name}_OF_ROOT")).or_insert(key);
        }
        environment
    }
}
