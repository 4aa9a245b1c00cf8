//! A contract's `env_vars`.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::{Sources, members, merge, object};
use crate::detect::Backend;
use crate::value::Value;

impl Sources<'_> {
    pub(super) fn variables(&self) -> Json {
        let (config, earlier) = (&self.workspace.config, &self.earlier["env_vars"]);
        let listed = ["required", "optional"]
            .into_iter()
            .flat_map(|group| members(&earlier[group]).map(|(name, _)| name));
        let names: BTreeSet<_> = self
            .project
            .variables
            .iter()
            .map(|variable| &variable.name)
            .chain(config.rules.keys())
            .chain(listed)
            .collect();
        let mut groups = json!({ "required": {}, "optional": {} });
        for name in names {
            let (rule, found) = (
                config.rules.get(name).cloned().unwrap_or_default(),
                self.project.variables.iter().find(|variable| variable.name == *name),
            );
            let group = if rule.required { "required" } else { "optional" };
            let is_secret = found
                .map_or(self.workspace.classifier.is_secret_name(name), |variable| {
                    variable.is_secret
                });
            let is_sensitive = config
                .secrets
                .get(name)
                .copied()
                .unwrap_or(is_secret || Backend::of_variable(name).is_some());
            // Of a secret not even a template's value is repeated, unless it is a URL without its password.
            let shown = |value: Option<&Value>| {
                json!(
                    value
                        .filter(|value| !self.workspace.classifier.is_secret_name(name)
                            || !self.redactor.is_secret(name, value))
                        .map(Value::expose)
                )
            };
            let purpose =
                found.and_then(|variable| variable.description.as_ref()).map_or("", Value::expose);
            let (example, default) = (
                found.and_then(|variable| variable.example.as_ref()),
                found.and_then(|variable| variable.default.as_ref()),
            );
            let mut entry = object([
                ("purpose", json!(rule.description)),
                ("sensitive", json!(config.secrets.get(name))),
                ("test_value", json!(rule.test_value)),
                ("test_value_ok", json!(rule.test_value.as_ref().map(|_| true))),
            ]);
            let usual = match rule.required {
                true => {
                    json!({ "purpose": purpose, "sensitive": is_sensitive, "example": shown(example), "test_value_ok": false, "test_value": null })
                }
                false => {
                    json!({ "purpose": purpose, "sensitive": is_sensitive, "default": shown(default.or(example)) })
                }
            };
            merge::fill(
                &mut entry,
                earlier[group].get(name).filter(|old| old.is_object()).unwrap_or(&usual),
            );
            groups[group][name] = entry;
        }
        groups
    }
}
