//! The embedded scheduler.
//!
//! A [`World`] is an indexed cluster and never changes. A [`Scheduler`] is one thread's scratch copy of what
//! runs in it. It compiles a pod once into a plan, and places replicas from groups of nodes that score alike.

mod census;
mod cycle;
mod cycle_state;
mod devices;
mod each_node;
mod eligibility;
mod examine;
mod failure;
mod filter;
mod filters;
mod footprint;
mod groups;
mod kubelet;
mod nodes;
mod own_usage;
mod plugins;
mod pod_index;
mod preemption;
mod queue;
mod rejection;
mod room;
mod scores;
mod shelves;
mod state;
mod survey;
#[cfg(test)]
mod tests;
mod ties;
mod topology;
mod world;

pub use cycle::{Obstacle, Placement, Run, Scheduler};
pub use devices::{Shortage, awaited_claim, unsimulated};
pub use eligibility::Eligibility;
pub use examine::{Examination, Outcome};
pub use footprint::{Footprint, amount_of, quantity_of};
pub use nodes::{NodeId, NodeSet, NodeTable};
pub use plugins::pod_affinity::term_selects;
pub use plugins::taint_toleration::is_tolerated;
pub use pod_index::PodId;
pub use preemption::Preemption;
pub use queue::{Entry, Queue};
pub use rejection::{Reason, Rejection};
pub use room::Room;
pub use ties::TieBreak;
pub use world::{Resize, World};
