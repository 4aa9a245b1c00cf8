//! A buffered reader that can show its next bytes. `BufReader` may show only one.

use std::io::{self, BufRead, Read};

const CAPACITY: usize = 64 << 10;

pub struct Lookahead<'a> {
    source: &'a mut dyn Read,
    bytes: Vec<u8>,
    start: usize,
    end: usize,
}

impl<'a> Lookahead<'a> {
    pub fn new(source: &'a mut dyn Read) -> Self {
        Self { source, bytes: vec![0; CAPACITY], start: 0, end: 0 }
    }

    /// At least the next `count` bytes, unless the source ends before them.
    pub fn peek(&mut self, count: usize) -> io::Result<&[u8]> {
        if self.end - self.start < count {
            self.bytes.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
            while self.end < count {
                match self.source.read(&mut self.bytes[self.end..])? {
                    0 => break,
                    read => self.end += read,
                }
            }
        }
        Ok(&self.bytes[self.start..self.end])
    }
}

impl Read for Lookahead<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(out)?;
        self.consume(count);
        Ok(count)
    }
}

impl BufRead for Lookahead<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.peek(1)
    }

    fn consume(&mut self, count: usize) {
        self.start = self.end.min(self.start + count);
    }
}
