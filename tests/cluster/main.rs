//! Tests against a real etcd, kube-apiserver and kube-scheduler: `cargo test --test cluster`.
//! Plain `cargo test` leaves them out. docs/fidelity.md lists the settings.

#[path = "../recorded/case.rs"]
pub mod case;
pub mod generate;
pub mod harness;
pub mod oracle;

mod admission;
mod differential;
mod dumps;
mod examples;
mod fixes;
mod harness_itself;
mod live_audit;
mod live_config;
mod outages;
mod playing;
mod remedies;
mod sequence;
mod watch;
