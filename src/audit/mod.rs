//! What drift does to workloads: two worlds, the rules, their causes and the gate.

mod finding;
pub mod gate;

pub use finding::*;
