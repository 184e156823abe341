//! A log that the user saved to a file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::{Clock, Log, scan};
use crate::{Error, Result};

const GZIP: &[u8] = b"\x1f\x8b";
const OTHER_FORMATS: [(&[u8], &str); 6] = [
    (b"\xfd7zXZ", "is compressed with xz: unpack it first"),
    (b"\x28\xb5\x2f\xfd", "is compressed with zstd: unpack it first"),
    (b"BZh", "is compressed with bzip2: unpack it first"),
    (b"PK\x03\x04", "is a zip archive: unpack it first"),
    (b"LPKSHHRH", "is a binary journal: export it with `journalctl -k --file`"),
    (b"{\"", "is JSON: save the plain output of dmesg or `journalctl -k`"),
];

/// It stays open, since each set of words is a pass of its own.
#[derive(Debug)]
pub(crate) struct SavedLog(File);

impl SavedLog {
    /// Refuses what cannot be a log, because finding no fault in it would be a false pass.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let log = Self(seekable(path).map_err(Error::io(path))?);
        let mut start = Vec::new();
        log.unpacked().and_then(|bytes| bytes.take(4096).read_to_end(&mut start)).map_err(Error::io(path))?;
        let text = crate::text::decode(&start);
        let odd = text
            .trim_start_matches('\0')
            .chars()
            .filter(|&c| matches!(c, '\0'..='\x08' | char::REPLACEMENT_CHARACTER))
            .count();
        let problem = match OTHER_FORMATS.iter().find(|(magic, _)| start.starts_with(magic)) {
            Some((_, problem)) => problem,
            None if text.trim().is_empty() => "is empty",
            None if odd > 8 && odd > text.len() / 10 => "is not text",
            None if text.lines().take(3).any(|line| line.starts_with("dmesg: read kernel buffer failed")) => {
                "holds only dmesg's refusal: save it again with sudo"
            }
            None => return Ok(log),
        };
        Err(Error::invalid(path.display(), format!("this kernel log {problem}")))
    }

    pub(crate) fn scan(&self, words: &[String], now: jiff::Timestamp) -> io::Result<Log> {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(self.unpacked()?);
        Ok(Log { saved: true, ..scan(text, words, &Clock { now, boot: None })? })
    }

    fn unpacked(&self) -> io::Result<Box<dyn Read + '_>> {
        let mut bytes = BufReader::new(Pass { file: &self.0, offset: 0 });
        Ok(if bytes.fill_buf()?.starts_with(GZIP) { Box::new(MultiGzDecoder::new(bytes)) } else { Box::new(bytes) })
    }
}

/// A pipe can be read only once, so it is copied to a file with no name.
fn seekable(path: &Path) -> io::Result<File> {
    const MOST_PIPED_BYTES: u64 = 1 << 30;
    let file = File::open(if path == "-" { Path::new("/dev/stdin") } else { path })?;
    if file.metadata()?.is_file() {
        return Ok(file);
    }
    if std::os::unix::fs::FileTypeExt::is_char_device(&file.metadata()?.file_type()) {
        return Err(io::Error::other("this is a device, not a saved log"));
    }
    let mut copy = tempfile::tempfile()?;
    if io::copy(&mut file.take(MOST_PIPED_BYTES), &mut copy)? == MOST_PIPED_BYTES {
        return Err(io::Error::other("a piped log is limited to 1 GiB: save it to a file"));
    }
    Ok(copy)
}

/// One pass over a file that other threads are reading too.
struct Pass<'a> {
    file: &'a File,
    offset: u64,
}

impl Read for Pass<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}
