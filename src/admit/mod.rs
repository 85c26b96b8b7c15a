//! What the cluster makes of what was written: a template becomes pods, a configuration becomes profiles.

pub mod fargate;
pub mod pod;
pub mod profile;
pub mod quota;
