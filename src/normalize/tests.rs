//! Sources to clusters.
