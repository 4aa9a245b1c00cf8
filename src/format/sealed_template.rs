//! Converts a template for a record that is encrypted before it is stored.

use serde::{Deserialize, Serialize};

use super::template::{Dynamic, Operator, Part, Template};
use crate::value::Value;
use crate::value::sealed::SerializeSecret;

#[derive(Serialize, Deserialize)]
pub struct StoredTemplate(Vec<StoredPart>);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredPart {
    Text(String),
    Plain(String),
    Braced { name: String, operator: Operator, operand: StoredTemplate },
    Dynamic(Dynamic),
    File(String),
}

impl SerializeSecret for Template {
    type Raw = StoredTemplate;

    fn to_raw(&self) -> StoredTemplate {
        if let Some(text) = self.as_literal() {
            return StoredTemplate(vec![StoredPart::Text(text.to_raw())]);
        }
        let store = |part: &Part| match part {
            Part::Text(text) => StoredPart::Text(text.to_raw()),
            Part::Plain(name) => StoredPart::Plain(name.to_raw()),
            Part::Braced { name, operator, operand } => StoredPart::Braced {
                name: name.clone(),
                operator: *operator,
                operand: operand.to_raw(),
            },
            Part::Dynamic(dynamic) => StoredPart::Dynamic(*dynamic),
            Part::File(target) => StoredPart::File(target.to_raw()),
        };
        StoredTemplate(self.parts().iter().map(store).collect())
    }

    fn from_raw(StoredTemplate(parts): StoredTemplate) -> Option<Self> {
        if let [StoredPart::Text(text)] = &parts[..] {
            return Some(Self::literal(text));
        }
        let load = |part| {
            Some(match part {
                StoredPart::Text(text) => Part::Text(Value::new(text)),
                StoredPart::Plain(name) => Part::Plain(Value::new(name)),
                StoredPart::Braced { name, operator, operand } => {
                    Part::Braced { name, operator, operand: Self::from_raw(operand)? }
                }
                StoredPart::Dynamic(dynamic) => Part::Dynamic(dynamic),
                StoredPart::File(target) => Part::File(Value::new(target)),
            })
        };
        Some(Self::from_parts(parts.into_iter().map(load).collect::<Option<_>>()?, String::new()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_template_is_read_back_unchanged() {
        for text in ["", "pa\\$word", "a$B-${C:-x${D?no}}${E:+y}${git:branch}z", "$file:key.pem"] {
            let template = Template::parse(text);
            let json = serde_json::to_string(&template.to_raw()).unwrap();
            assert_eq!(Template::from_raw(serde_json::from_str(&json).unwrap()), Some(template));
        }
    }
}
