//! Writing a file so that it is either whole or as it was.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use same_file::Handle;

use super::interrupts;

/// Replaces the file in one step, keeping its permissions. A name that ends in `.gz` is compressed.
pub fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    match path.extension().is_some_and(|ending| ending == "gz") {
        true => write_bytes(path, &gzip(content)?),
        false => write_bytes(path, content),
    }
}

/// Whether it is `-`, a device or a pipe, or the file to which the shell sends our own output. Such
/// a thing is added to, and never replaced.
pub fn is_stream(path: &Path) -> bool {
    is_stdout(path)
        || is_open_as(path, Handle::stderr())
        || path.starts_with("/dev/fd")
        || path.starts_with("/proc")
        || fs::metadata(path).is_ok_and(|existing| !existing.is_file())
}

pub fn is_stdout(path: &Path) -> bool {
    path == "-" || path == "/dev/stdout" || is_open_as(path, Handle::stdout())
}

/// Under whatever names, and even if it is yet to be made.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    if one.is_file() && other.is_file() {
        return same_file::is_same_file(one, other).unwrap_or(false);
    }
    real_path(one).is_ok_and(|one| real_path(other).is_ok_and(|other| one == other))
}

/// Only a plain file is opened: opening a pipe would wait for its other end.
fn is_open_as(path: &Path, stream: io::Result<Handle>) -> bool {
    path.is_file()
        && stream.is_ok_and(|stream| Handle::from_path(path).is_ok_and(|it| it == stream))
}

/// Through symbolic links, so that a link stays one.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| {
        let path = std::path::absolute(path)?;
        let folder = fs::canonicalize(path.parent().unwrap_or(&path))?;
        let target = fs::read_link(&path).ok();
        Ok(folder
            .join(target.as_deref().map_or(path.file_name().unwrap_or_default(), Path::as_os_str)))
    })
}

pub(super) fn gzip(content: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(content)?;
    encoder.finish()
}

pub(super) fn write_bytes(path: &Path, content: &[u8]) -> io::Result<()> {
    if is_open_as(path, Handle::stderr()) {
        return io::stderr().write_all(content);
    }
    if is_stream(path) {
        return fs::OpenOptions::new().append(true).open(path)?.write_all(content);
    }
    let target = real_path(path)?;
    interrupts::held_back(|| replace(&target, content))
}

fn replace(target: &Path, content: &[u8]) -> io::Result<()> {
    let mut draft = tempfile::Builder::new()
        .prefix(".schedrift-")
        .make_in(target.parent().unwrap_or(target), |draft| fs::File::create_new(draft))?;
    if let Ok(existing) = fs::metadata(target) {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.as_file_mut().write_all(content)?;
    draft.as_file().sync_all()?;
    draft.persist(target).map(drop).map_err(|failure| failure.error)
}
