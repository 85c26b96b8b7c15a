//! The fields in which an object can drift: how each is shown, copied, set and repaired.

use serde_json::Value;

use crate::kinds::manifest::nested;
use crate::model::Sym;

pub struct FieldOf<T> {
    pub name: &'static str,
    /// The value as a manifest would write it; null where it is absent.
    pub show: fn(&T) -> Value,
    pub copy: Copier<T>,
    pub place: Place,
    pub repair: Repair<T>,
}

/// Gives the first object the value that the second has.
pub enum Copier<T> {
    Whole(fn(&mut T, &T)),
    /// The field shows a map, each entry of which drifts by itself, as `NAME/KEY`.
    ByKey(fn(&mut T, &T, Sym)),
}

/// Where a manifest holds a field.
#[derive(Clone, Copy)]
pub enum Place {
    Path(&'static [&'static str]),
    /// Makes the manifest that holds the value. A field that goes by key gets a map of one entry.
    Wrapped(fn(Value) -> Result<Value, String>),
}

/// How to give a field its former value in a real cluster.
pub enum Repair<T> {
    /// With a merge patch at its place.
    Patch,
    /// It is immutable.
    Recreate,
    /// No single command is safe.
    InManifest,
    /// From the former object and the field's merge patch: kubectl's verb, then what follows the
    /// object's name.
    Kubectl(fn(&T, Value) -> Vec<String>),
}

impl Place {
    pub fn manifest_with(self, value: Value) -> Result<Value, String> {
        match self {
            Self::Path(path) => Ok(nested(path, value)),
            Self::Wrapped(wrap) => wrap(value),
        }
    }
}

pub fn merge_patch(patch: &Value) -> Vec<String> {
    ["patch", "--type=merge", "-p", &patch.to_string()].map(str::to_owned).into()
}

/// A field that is one member of the model's struct, shown as serde writes it unless told otherwise.
macro_rules! member {
    ($name:literal, $($member:ident).+, $place:expr, $repair:expr) => {
        $crate::kinds::field::member!($name, $($member).+, $place, $repair, |it| {
            $crate::kinds::manifest::or_null(serde_json::json!(it))
        })
    };
    ($name:literal, $($member:ident).+, $place:expr, $repair:expr, |$it:ident| $show:expr) => {
        $crate::kinds::FieldOf {
            name: $name,
            show: |object| { let $it = &object.$($member).+; $show },
            copy: $crate::kinds::Copier::Whole(|to, from| {
                to.$($member).+.clone_from(&from.$($member).+)
            }),
            place: $place,
            repair: $repair,
        }
    };
}
pub(super) use member;
