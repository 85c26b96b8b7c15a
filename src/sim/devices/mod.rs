//! Dynamic resource allocation: which devices each node sees, which of them suit a request, and who has which.
//!
//! The plugin that uses all this is `plugins/dynamic_resources.rs`.

mod allocator;
mod counters;
mod holdings;
mod index;
mod selector;
mod shortage;
mod variable;
mod wish;

pub use allocator::{Failure, Picks, allocate};
pub use holdings::{ClaimKey, Holdings, Ledger};
pub use index::DeviceIndex;
pub use selector::Answers;
pub use shortage::Shortage;
pub use wish::{Wish, Wishes, awaited_claim, unsimulated};
