//! Files and the live API to slim raw objects. The only layer that knows kube and tokio.

mod bearing;
mod catalogue;
mod collection;
mod custom;
mod field_values;
mod files;
mod gitops;
pub mod live;
mod manifest;
mod odd;
pub mod parameters;
mod process;
mod recognise;
mod rendered;
pub mod scheduler;
pub mod spelling;
mod strays;
mod stream;
pub mod terraform;
mod unjudged;
pub mod validity;

use std::fmt;

pub use bearing::effect_on_pods;
pub use catalogue::read_catalogue;
pub use collection::Collection;
pub use custom::CustomResource;
pub use files::{first_file, read_bytes, read_page, read_path};
pub use gitops::as_patch;
pub use manifest::{Manifest, ManifestKey, free_id, has_generated_name};
pub use rendered::read_rendered;

use crate::format::Malformed;

/// What standard input is called, where a file would be named.
pub const STDIN: &str = "stdin";

/// Starts the threads that parse and simulate. Reading recurses, and at the deepest nesting
/// that is allowed it needs more than a thread's usual stack.
pub fn start_workers() {
    // It fails only if they have been started already.
    let _ = workers().build_global();
}

/// A pool of threads whose stacks hold the most deeply nested document that is read.
pub fn workers() -> rayon::ThreadPoolBuilder {
    rayon::ThreadPoolBuilder::new().stack_size(16 << 20)
}

/// A source that cannot be read, as `FILE:LINE: OBJECT: FIELD: CAUSE`.
#[derive(Debug)]
pub struct Error {
    file: String,
    object: Option<String>,
    problem: Box<Malformed>,
    /// The other bad files of the same folder, each on a line of its own.
    others: Vec<Error>,
}

impl Error {
    fn malformed(file: &str, problem: Malformed) -> Self {
        Self { file: file.to_owned(), object: None, problem: Box::new(problem), others: Vec::new() }
    }

    fn new(file: &str, cause: &str) -> Self {
        Self::malformed(file, Malformed::new(cause))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.file)?;
        if let Some(line) = self.problem.line {
            write!(f, ":{line}")?;
        }
        if let Some(object) = &self.object {
            write!(f, ": {}", object.escape_debug())?;
        }
        write!(f, ": {}", self.problem.problem())?;
        self.others.iter().try_for_each(|other| write!(f, "\n{other}"))
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests;
