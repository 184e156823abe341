//! A log that the user saved to a file.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::Path;

use rustix::fs::{MemfdFlags, memfd_create};

use super::plain::Plain;
use super::recognise::{self, Content};
use super::{Clock, Log, scan};
use crate::{Error, Result, limits, packed};

/// It stays open, since each set of words is a pass of its own.
#[derive(Debug)]
pub(crate) struct SavedLog {
    file: File,
    is_recognised: bool,
}

impl SavedLog {
    /// Refuses what cannot be a log, because finding no fault in it would be a false pass.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let file = seekable(path).map_err(Error::io(path))?;
        match text_of(&file).map(BufReader::new).and_then(recognise::content).map_err(Error::io(path))? {
            Content::Useless(problem) => Err(Error::invalid(path.display(), format!("this kernel log {problem}"))),
            content => Ok(Self { file, is_recognised: matches!(content, Content::Log) }),
        }
    }

    pub(crate) fn scan(&self, words: &[String], now: jiff::Timestamp) -> io::Result<Log> {
        let log = scan(text_of(&self.file)?, words, &Clock { now, boot: None })?;
        let doubt = (!self.is_recognised).then(|| "nothing in the saved log looks like a kernel line".into());
        Ok(Log { saved: true, doubt: doubt.or(log.doubt), ..log })
    }
}

fn text_of(file: &File) -> io::Result<impl Read + '_> {
    Ok(Plain::new(BufReader::new(packed::unpacked(Pass { file, offset: 0 })?)))
}

fn seekable(path: &Path) -> io::Result<File> {
    let file = File::open(if path == "-" { Path::new("/dev/stdin") } else { path })?;
    match file.metadata()?.file_type() {
        kind if kind.is_file() => Ok(file),
        kind if kind.is_char_device() => Err(io::Error::other("this is a device, not a saved log")),
        _ => spooled(file, limits::PIPED_LOG_BYTES),
    }
}

/// A pipe can be read only once, so it is copied to a file with no name. A small one needs no disk.
fn spooled(pipe: impl Read, most_bytes: usize) -> io::Result<File> {
    let mut pipe = pipe.take(most_bytes as u64 + 1);
    let mut start = Vec::new();
    pipe.by_ref().take(limits::PIPED_LOG_MEMORY_BYTES as u64 + 1).read_to_end(&mut start)?;
    let in_memory = (start.len() <= limits::PIPED_LOG_MEMORY_BYTES).then(|| memfd_create("log", MemfdFlags::CLOEXEC));
    let copy = in_memory.and_then(|made| made.ok()).map_or_else(tempfile::tempfile, |memory| Ok(memory.into()));
    let copy = copy.and_then(|mut copy| io::copy(&mut start.as_slice().chain(&mut pipe), &mut copy).map(|_| copy));
    if pipe.limit() == 0 {
        let most = limits::in_mib(most_bytes);
        return Err(io::Error::other(format!("a piped log is limited to {most}: save it to a file")));
    }
    copy.map_err(|error| {
        let folder = std::env::temp_dir();
        io::Error::other(format!("cannot keep the piped log in {}: {error}: set TMPDIR", folder.display()))
    })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pipe_is_kept_up_to_the_limit() {
        let most = limits::PIPED_LOG_MEMORY_BYTES + (1 << 20);
        let kept = spooled(io::repeat(b'x').take(most as u64), most).unwrap();
        assert_eq!(kept.metadata().unwrap().len(), most as u64);
        let endless = spooled(io::repeat(b'x'), most).unwrap_err();
        assert_eq!(endless.to_string(), "a piped log is limited to 9 MiB: save it to a file");
    }
}
