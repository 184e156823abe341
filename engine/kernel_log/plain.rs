//! Undoes what editors, shells and web pages do to a log's ASCII.
//!
//! Dropping zeros reads UTF-16 in either byte order, with or without a mark. Unlike a decoder it also reads a
//! file that changes encoding halfway, as PowerShell's `>>` leaves it. The kernel's own words are ASCII.

use std::io::{self, BufRead, Read};

/// UTF-8 puts `LEAD` before it. In Latin-1 and UTF-16 it stands alone.
const NO_BREAK_SPACE: u8 = 0xa0;
const LEAD: u8 = 0xc2;
/// No encoding has this many in a row. A crash leaves them where it cut a line short.
const HOLE_ZEROS: u8 = 4;

/// A reader with no zeros, UTF-16 byte order marks or no-break spaces.
pub(super) struct Plain<R> {
    source: R,
    zeros: u8,
    last: u8,
}

impl<R: BufRead> Plain<R> {
    pub(super) fn new(source: R) -> Self {
        Self { source, zeros: 0, last: b'\n' }
    }

    /// Gives the new length.
    fn mend(&mut self, bytes: &mut [u8]) -> usize {
        if memchr::memchr3(0, NO_BREAK_SPACE, 0xfe, bytes).is_none() {
            (self.zeros, self.last) = (0, bytes.last().copied().unwrap_or(self.last));
            return bytes.len();
        }
        let mut length = 0;
        for at in 0..bytes.len() {
            self.zeros = if bytes[at] == 0 { self.zeros.saturating_add(1) } else { 0 };
            self.last = match bytes[at] {
                0 if self.zeros == HOLE_ZEROS => b'\n',
                0 | 0xfe | 0xff => continue,
                LEAD if bytes.get(at + 1) == Some(&NO_BREAK_SPACE) => continue,
                NO_BREAK_SPACE if self.last.is_ascii() || at > 0 && bytes[at - 1] == LEAD => b' ',
                byte => byte,
            };
            bytes[length] = self.last;
            length += 1;
        }
        length
    }
}

impl<R: BufRead> Read for Plain<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.source.read(buffer)?;
            if buffer[..count].ends_with(&[LEAD]) && self.source.fill_buf()?.starts_with(&[NO_BREAK_SPACE]) {
                self.source.consume(1);
                buffer[count - 1] = b' ';
            }
            let length = self.mend(&mut buffer[..count]);
            if length > 0 || count == 0 {
                return Ok(length);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_result_is_the_same_wherever_reads_end() {
        let bytes = ["a\u{a0}\u{a0}à\u{a0}°".as_bytes(), b"\0\0\0\0\0b\0\xa0\0c\0"].concat();
        for at in 0..bytes.len() {
            let mut text = String::new();
            Plain::new(bytes[..at].chain(&bytes[at..])).read_to_string(&mut text).unwrap();
            assert_eq!(text, "a  à °\nb c", "{at}");
        }
    }
}
