//! Versioned output types, and a file for each format.

mod document;
mod page;
mod words;

pub use document::*;
pub use page::*;
pub use words::*;
