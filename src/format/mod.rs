//! Bytes to documents and back: encodings, YAML, JSON, gzip and the snapshot.

mod emit;
mod header;
mod input;
mod output;
mod parse;
pub mod snapshot;
mod split;
mod tidy;

pub use emit::{to_dense_json, to_json, to_yaml};
pub use header::{Header, Shape};
pub use input::{Input, decode, read_text};
pub use output::write_atomically;
pub use parse::{Malformed, Syntax, closest, value};
pub use split::{Piece, Role, Splitter};

/// How deeply maps and lists may nest.
const DEEPEST: usize = 128;
/// The most bytes in one object, or in one document that cannot be read item by item.
const LARGEST_PIECE: usize = 256 << 20;
