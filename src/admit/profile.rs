//! From a configuration as written to the profiles that take effect.
