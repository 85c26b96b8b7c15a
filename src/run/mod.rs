//! A function for each command, from a plain request to a document. It knows neither flags nor the terminal.
//!
//! Whatever is large is handed to the caller, who may free it or leave that to the end of the process.

pub mod audit;
pub mod diff;
pub mod explain;
pub mod fleet;
pub mod risks;
pub mod simulate;
pub mod snapshot;
pub mod sources;
pub mod watch;
pub mod what_if;

/// Why a command could not do its job. Any layer's error converts into it, as does a `String`.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// Called once for each piece of work that is done, with the number of all pieces.
pub type Progress<'a> = &'a (dyn Fn(usize) + Sync);

/// An error and its causes as one message. Many errors already quote their cause, which is then not said twice.
pub fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let mut message = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !message.contains(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    message
}
