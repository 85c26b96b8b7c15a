//! Raw objects to the model: API defaults, owners, pools and overlays.

pub mod scheduler;
