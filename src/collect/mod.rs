//! Files and the live API to slim raw objects. The only layer that knows kube and tokio.

pub mod scheduler;
