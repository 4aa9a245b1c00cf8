//! Config values and file contents, in types that cannot be printed by accident.
//!
//! Neither type has `Display` or `Serialize`, and their `Debug` output is masked. Only `expose`
//! gives the text. The front ends must not call it: they get their text from the redactor.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::error::{Error, Kind};

/// The text that is shown in place of a secret.
pub const MASK: &str = "***redacted***";

/// The maximum size in bytes of a config file, and of all expanded values of one environment.
pub const SIZE_LIMIT: usize = 32 << 20;

/// The error for exceeding `SIZE_LIMIT`. `subject_and_verb` starts the message, for example
/// "references expand".
pub fn too_large(subject_and_verb: impl fmt::Display) -> Error {
    Error::new(
        Kind::TooLarge,
        format!("{subject_and_verb} past the limit of {} MB", SIZE_LIMIT >> 20),
    )
}

/// Text from a config file, the environment or a service's log.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(Arc<str>);

impl Value {
    pub fn new(text: impl AsRef<str>) -> Self {
        Self(text.as_ref().into())
    }

    /// The unmasked text. It must not be printed or put into a message.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

/// The exact bytes of a file.
#[derive(Clone, Default, Eq, PartialOrd, Ord)]
pub struct Content(Arc<[u8]>);

/// Compares pointers first. A parsed file is looked up by its content once for each key, so
/// comparing two clones must be fast.
impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

impl Content {
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        Self(bytes.as_ref().into())
    }

    /// The unmasked bytes. They must not be printed or put into a message.
    pub fn expose(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

/// Variables by name, as a process receives them.
pub type Variables = BTreeMap<String, Value>;

/// Serializes values in clear text, with `#[serde(with = "sealed")]`. Use it only for the fields of
/// a record that is always encrypted before it is stored.
pub mod sealed {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::de::{DeserializeOwned, Error};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{BTreeMap, Content, Value};

    /// Converts a type that holds secrets to and from a type that serde can handle.
    pub trait SerializeSecret: Sized {
        type Raw: Serialize + DeserializeOwned;
        fn to_raw(&self) -> Self::Raw;
        fn from_raw(raw: Self::Raw) -> Option<Self>;
    }

    impl SerializeSecret for Value {
        type Raw = String;
        fn to_raw(&self) -> String {
            self.expose().to_owned()
        }
        fn from_raw(raw: String) -> Option<Self> {
            Some(Self::new(raw))
        }
    }

    impl SerializeSecret for Content {
        type Raw = String;
        fn to_raw(&self) -> String {
            BASE64_STANDARD.encode(self.expose())
        }
        fn from_raw(raw: String) -> Option<Self> {
            BASE64_STANDARD.decode(raw).ok().map(Self::new)
        }
    }

    impl<T: SerializeSecret> SerializeSecret for Option<T> {
        type Raw = Option<T::Raw>;
        fn to_raw(&self) -> Self::Raw {
            self.as_ref().map(T::to_raw)
        }
        fn from_raw(raw: Self::Raw) -> Option<Self> {
            match raw {
                Some(raw) => Some(Some(T::from_raw(raw)?)),
                None => Some(None),
            }
        }
    }

    impl<T: SerializeSecret> SerializeSecret for Vec<T> {
        type Raw = Vec<T::Raw>;
        fn to_raw(&self) -> Self::Raw {
            self.iter().map(T::to_raw).collect()
        }
        fn from_raw(raw: Self::Raw) -> Option<Self> {
            raw.into_iter().map(T::from_raw).collect()
        }
    }

    impl<T: SerializeSecret> SerializeSecret for BTreeMap<String, T> {
        type Raw = BTreeMap<String, T::Raw>;
        fn to_raw(&self) -> Self::Raw {
            self.iter().map(|(name, item)| (name.clone(), item.to_raw())).collect()
        }
        fn from_raw(raw: Self::Raw) -> Option<Self> {
            raw.into_iter().map(|(name, raw)| Some((name, T::from_raw(raw)?))).collect()
        }
    }

    pub fn serialize<T: SerializeSecret, S: Serializer>(
        item: &T,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        item.to_raw().serialize(serializer)
    }

    pub fn deserialize<'de, T: SerializeSecret, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<T, D::Error> {
        T::from_raw(T::Raw::deserialize(deserializer)?)
            .ok_or_else(|| D::Error::custom("not base64"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_output_is_masked() {
        let both = (Value::new("plum"), Content::new("plum"));
        assert_eq!(format!("{both:?}"), format!("({MASK}, {MASK})"));
    }

    /// Compiles only if `$type` does not implement `$bound`. Otherwise both impls apply, and `_` is
    /// ambiguous.
    macro_rules! assert_lacks {
        ($type:ty: $bound:path) => {
            const _: fn() = || {
                trait Ambiguous<Marker> {
                    fn check() {}
                }
                impl<T> Ambiguous<()> for T {}
                impl<T: $bound> Ambiguous<u8> for T {}
                <$type as Ambiguous<_>>::check();
            };
        };
    }
    assert_lacks!(Value: std::fmt::Display);
    assert_lacks!(Value: serde::Serialize);
    assert_lacks!(Content: std::fmt::Display);
    assert_lacks!(Content: serde::Serialize);
}
