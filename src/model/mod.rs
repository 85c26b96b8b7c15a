//! Canonical types. Every later stage speaks in these; they know nothing of files, servers or reports.

mod admission;
mod admission_config;
mod backend;
mod budget;
mod caveat;
mod classes;
mod cluster;
mod devices;
mod facts;
mod field;
mod instance_type;
mod kind;
mod managed;
mod map;
mod node;
mod node_group;
pub mod node_labels;
mod placement;
mod pod;
mod pod_spec;
mod pool;
pub mod profile;
mod quantity;
mod quota;
pub mod requests;
pub mod scheduler;
mod security;
mod selector;
mod storage;
mod stranded;
mod sym;
mod term_order;
mod value_set;
mod version;
pub mod well_known;
pub mod words;
mod workload;
mod written;

pub use admission::*;
pub use admission_config::*;
pub use backend::*;
pub use budget::*;
pub use caveat::*;
pub use classes::*;
pub use cluster::*;
pub use devices::*;
pub(crate) use facts::built_in;
pub use field::*;
pub use instance_type::*;
pub use kind::*;
pub use managed::*;
pub use map::*;
pub use node::*;
pub use node_group::*;
pub use placement::*;
pub use pod::*;
pub use pod_spec::*;
pub use pool::*;
pub use quantity::*;
pub use quota::*;
pub use security::*;
pub use selector::*;
pub use storage::*;
pub use stranded::*;
pub use sym::*;
pub use term_order::*;
pub use value_set::*;
pub use version::*;
pub use workload::*;
pub use written::*;

/// Lets serde leave out a field that holds nothing.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Lets serde read a list without room to spare. A list grows from four items, and most of a pod's hold one.
pub fn tight_list<'de, D: serde::Deserializer<'de>, T: serde::Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    <Box<[T]> as serde::Deserialize>::deserialize(deserializer).map(Vec::from)
}
