//! Versioned output types, and a file for each format.
