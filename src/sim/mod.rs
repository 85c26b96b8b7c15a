//! The embedded scheduler.
