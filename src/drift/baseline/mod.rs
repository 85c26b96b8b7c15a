//! The baseline that a team commits: making it small and steady, and taking intended changes into it.

mod accept;
mod config_only;

pub use accept::accept;
pub use config_only::config_only;
