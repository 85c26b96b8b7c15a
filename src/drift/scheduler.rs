//! Drift in the schedulers: version, settings, flags and profiles.
