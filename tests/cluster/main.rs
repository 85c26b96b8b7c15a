//! Tests against a real etcd, kube-apiserver and kube-scheduler: `cargo test --test cluster`.
//! Plain `cargo test` leaves them out. docs/fidelity.md lists the settings.

pub mod harness;

mod harness_itself;
