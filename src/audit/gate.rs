//! Applies a policy to findings and decides whether the audit passes.
