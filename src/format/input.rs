//! Whatever way a file was saved, to a stream of UTF-8. The content decides, never the file's ending.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Take};
use std::path::Path;

use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::LARGEST_PIECE;

pub type Input<'a> = Box<dyn BufRead + Send + 'a>;
type Bytes<'a> = Box<dyn Read + Send + 'a>;

const BUFFER: usize = 256 << 10;
/// Dumps pack up to about a hundredfold, and gzip's own limit is 1,032.
const MOST_EXPANSION: u64 = 500;
/// What may be unpacked before that ratio counts.
const FREE_EXPANSION: u64 = 32 << 20;

/// Unpacks gzip, decodes UTF-16 and drops a byte-order mark.
pub fn decode<'a>(bytes: impl Read + Send + 'a) -> io::Result<Input<'a>> {
    let (mut start, mut bytes) = peek(Box::new(bytes))?;
    if start.starts_with(&[0x1f, 0x8b]) {
        (start, bytes) = peek(Box::new(Unpacked::new(bytes)))?;
    }
    let encoding = match start[..] {
        [0xff, 0xfe, 0, 0] | [0, 0, 0xfe, 0xff] => {
            return Err(io::Error::other("it is saved as UTF-32; save it as UTF-8"));
        }
        [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0] => Some(UTF_16LE),
        [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255] => Some(UTF_16BE),
        [0xef, 0xbb, 0xbf, ..] => {
            bytes.read_exact(&mut [0; 3])?;
            None
        }
        _ => None,
    };
    if encoding.is_some() {
        let mut builder = DecodeReaderBytesBuilder::new();
        bytes = Box::new(builder.encoding(encoding).strip_bom(true).build(bytes));
    }
    Ok(Box::new(BufReader::with_capacity(BUFFER, bytes)))
}

/// The whole text of a small file, such as a policy.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    decode(File::open(path)?)?.take(LARGEST_PIECE as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > LARGEST_PIECE {
        return Err(io::Error::other(format!("it is larger than {} MiB", LARGEST_PIECE >> 20)));
    }
    Ok(into_text(bytes))
}

/// Kubernetes names are ASCII, so a stray byte can only be in a comment or a value that is not read.
pub(super) fn into_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// The first four bytes, and a stream that still begins with them.
fn peek(mut bytes: Bytes) -> io::Result<(Vec<u8>, Bytes)> {
    let mut start = Vec::new();
    bytes.by_ref().take(4).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
}

/// Unpacks gzip, but not a small file that would keep us busy for hours.
struct Unpacked<'a> {
    decoder: MultiGzDecoder<Take<Bytes<'a>>>,
    produced: u64,
}

impl<'a> Unpacked<'a> {
    fn new(packed: Bytes<'a>) -> Self {
        // `take` counts down what has been read.
        Self { decoder: MultiGzDecoder::new(packed.take(u64::MAX)), produced: 0 }
    }
}

impl Read for Unpacked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer)?;
        self.produced += count as u64;
        let consumed = u64::MAX - self.decoder.get_ref().limit();
        if self.produced > FREE_EXPANSION + consumed * MOST_EXPANSION {
            let cause = format!(
                "it unpacks to more than {MOST_EXPANSION} times its size; if that is meant, unpack it first"
            );
            return Err(io::Error::other(cause));
        }
        Ok(count)
    }
}

/// Such as `cannot be read: no such file or directory`.
pub fn cause_of_io(error: &std::io::Error) -> String {
    let cause = error.to_string();
    format!(
        "cannot be read: {}",
        cause.split(" (os error").next().unwrap_or_default().to_lowercase()
    )
}
