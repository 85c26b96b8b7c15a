//! Writing a file so that it is either whole or as it was.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

/// Replaces the file in one step, keeping its permissions. A name that ends in `.gz` is compressed.
pub fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    let packed;
    let content = if path.extension().is_some_and(|ending| ending == "gz") {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(content)?;
        packed = encoder.finish()?;
        &packed
    } else {
        content
    };
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // A device or a pipe, such as /dev/stdout, must be written to and not replaced.
        return fs::write(path, content);
    }
    // Through a symbolic link, so that the link stays one.
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = target.parent().unwrap_or(&target);
    // Otherwise the error would name the temporary file.
    fs::metadata(folder)?;
    let mut draft = tempfile::Builder::new()
        .prefix(".schedrift-")
        .make_in(folder, |draft| fs::File::create_new(draft))?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.write_all(content)?;
    draft.as_file().sync_all()?;
    draft.persist(&target).map(drop).map_err(|failure| failure.error)
}
