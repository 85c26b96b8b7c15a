//! The second half of a drift id: which field of its subject changed.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use super::Sym;

macro_rules! fields {
    (plain { $($plain:ident = $name:literal,)* } keyed { $($keyed:ident = $prefix:literal,)* }) => {
        /// The fields that the audit reasons about have variants of their own.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Field {
            $($plain,)*
            $($keyed(Sym),)*
            /// Any other field, such as `tolerations`.
            Other(Sym),
            /// One entry of any other map, such as `score/NodeAffinity`.
            Entry(Sym, Sym),
        }

        impl Field {
            pub fn new(name: &str, key: Option<Sym>) -> Self {
                match (name, key) {
                    $(($name, None) => Self::$plain,)*
                    $(($prefix, Some(key)) => Self::$keyed(key),)*
                    (name, None) => Self::Other(name.into()),
                    (name, Some(key)) => Self::Entry(name.into(), key),
                }
            }

            /// Its name, and its key if it is one entry of a map.
            pub fn parts(self) -> (&'static str, Option<Sym>) {
                match self {
                    $(Self::$plain => ($name, None),)*
                    $(Self::$keyed(key) => ($prefix, Some(key)),)*
                    Self::Other(name) => (name.as_str(), None),
                    Self::Entry(name, key) => (name.as_str(), Some(key)),
                }
            }
        }
    };
}

fields! {
    plain {
        Exists = "exists",
        Version = "version",
        Name = "name",
        Size = "size",
        Zones = "zones",
        Drained = "drained",
        Replicas = "replicas",
        Requests = "requests",
        Template = "template",
        PodAntiAffinity = "podAntiAffinity",
        PriorityClassName = "priorityClassName",
    }
    keyed {
        Label = "label",
        Taint = "taint",
        Allocatable = "allocatable",
        PodLabel = "labels",
    }
}

impl From<&str> for Field {
    fn from(text: &str) -> Self {
        match text.split_once('/') {
            Some((name, key)) => Self::new(name, Some(key.into())),
            None => Self::new(text, None),
        }
    }
}

impl FromStr for Field {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text.into())
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.parts() {
            (name, None) => f.write_str(name),
            (name, Some(key)) => write!(f, "{name}/{key}"),
        }
    }
}
