//! Bytes to documents and back: encodings, YAML, JSON, gzip and the snapshot.
