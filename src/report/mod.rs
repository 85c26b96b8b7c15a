//! Versioned output types, and a file for each format.

pub mod audit;
mod change;
pub mod config;
pub mod diff;
mod document;
pub mod explain;
mod page;
pub mod rules;
pub mod simulate;
pub mod watch;
mod words;

pub use change::*;
pub use document::*;
pub use page::*;
pub use words::*;
