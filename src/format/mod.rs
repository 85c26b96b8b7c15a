//! Bytes to documents and back: encodings, YAML, JSON, gzip and the snapshot.

mod emit;
mod header;
mod input;
mod malformed;
mod output;
mod parse;
mod path;
pub mod snapshot;
mod split;
mod tidy;
mod yaml;

pub use emit::{to_dense_json, to_json, to_yaml};
pub use header::{Header, Shape};
pub use input::{Input, decode, read_text};
pub use malformed::{Malformed, closest};
pub use output::write_atomically;
pub use parse::{Syntax, parse, value};
pub use path::{FieldPath, Step, is_name};
pub use split::{Piece, Role, Splitter};

/// How deeply maps and lists may nest.
const DEEPEST: usize = 128;
/// The most bytes in one object, or in one document that cannot be read item by item.
const LARGEST_PIECE: usize = 256 << 20;
