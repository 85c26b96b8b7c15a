//! Bytes to documents and back: encodings, YAML, JSON, gzip and the snapshot.

mod edits;
mod emit;
mod header;
mod input;
mod interrupts;
mod malformed;
mod output;
mod parse;
mod path;
mod rewrite;
pub mod snapshot;
mod split;
mod tidy;
mod yaml;

pub use edits::{edited_paths, lies_under};
pub use emit::{to_dense_json, to_json, to_yaml, write_json};
pub use header::{Header, Shape};
pub use input::{Input, cause_of_io, decode, read_text};
pub use malformed::{FAILED_COMMAND, Malformed, closest, is_error_message, reword, telltale};
pub use output::{is_same_file, is_stdout, is_stream, write_atomically};
pub use parse::{Syntax, lenient_value, parse, value};
pub use path::{FieldPath, Step, Trail, is_name};
pub use rewrite::{Original, line_edits};
pub use split::{Piece, Role, Splitter};

/// How deeply maps and lists may nest.
pub const DEEPEST: usize = 128;
/// The most bytes in one object, or in one document that cannot be read item by item.
const LARGEST_PIECE: usize = 256 << 20;
