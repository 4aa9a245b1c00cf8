//! Config values and file contents, in types that cannot be printed by accident.
//!
//! Neither has `Display` or `Serialize`, and their `Debug` is masked. The way out is `expose`,
//! which the front ends may not call; they get text from the redactor.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::error::{Error, Kind};

/// What stands in for a secret wherever one would be shown.
pub const MASK: &str = "***redacted***";

/// The most that a config file, or the values of one environment once expanded, may hold.
pub const SIZE_LIMIT: usize = 32 << 20;

/// `what` is a subject and its verb, such as "references expand".
pub fn too_large(what: impl fmt::Display) -> Error {
    Error::new(Kind::TooLarge, format!("{what} past the limit of {} MB", SIZE_LIMIT >> 20))
}

/// Text from a config file, the environment or a service's log.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(Arc<str>);

impl Value {
    pub fn new(text: impl AsRef<str>) -> Self {
        Self(text.as_ref().into())
    }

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

/// A parsed file is looked up by its content once for each key, so a clone must compare at once.
impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

impl Content {
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        Self(bytes.as_ref().into())
    }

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

/// `#[serde(with = "sealed")]`, for the fields of a record that is only ever stored encrypted.
pub mod sealed {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::de::{DeserializeOwned, Error};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{BTreeMap, Content, Value};

    pub trait Sealable: Sized {
        type Raw: Serialize + DeserializeOwned;
        fn to_raw(&self) -> Self::Raw;
        fn from_raw(raw: Self::Raw) -> Option<Self>;
    }

    impl Sealable for Value {
        type Raw = String;
        fn to_raw(&self) -> String {
            self.expose().to_owned()
        }
        fn from_raw(raw: String) -> Option<Self> {
            Some(Self::new(raw))
        }
    }

    impl Sealable for Content {
        type Raw = String;
        fn to_raw(&self) -> String {
            BASE64_STANDARD.encode(self.expose())
        }
        fn from_raw(raw: String) -> Option<Self> {
            BASE64_STANDARD.decode(raw).ok().map(Self::new)
        }
    }

    impl<T: Sealable> Sealable for Option<T> {
        type Raw = Option<T::Raw>;
        fn to_raw(&self) -> Self::Raw {
            self.as_ref().map(T::to_raw)
        }
        fn from_raw(raw: Self::Raw) -> Option<Self> {
            raw.map_or(Some(None), |raw| T::from_raw(raw).map(Some))
        }
    }

    impl<T: Sealable> Sealable for BTreeMap<String, T> {
        type Raw = BTreeMap<String, T::Raw>;
        fn to_raw(&self) -> Self::Raw {
            self.iter().map(|(name, item)| (name.clone(), item.to_raw())).collect()
        }
        fn from_raw(raw: Self::Raw) -> Option<Self> {
            raw.into_iter().map(|(name, raw)| Some((name, T::from_raw(raw)?))).collect()
        }
    }

    pub fn serialize<T: Sealable, S: Serializer>(item: &T, to: S) -> Result<S::Ok, S::Error> {
        item.to_raw().serialize(to)
    }

    pub fn deserialize<'de, T: Sealable, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
        T::from_raw(T::Raw::deserialize(from)?).ok_or_else(|| D::Error::custom("not base64"))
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

    /// Compiles only while `$type` lacks `$bound`: with it, both impls apply and `_` is ambiguous.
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
