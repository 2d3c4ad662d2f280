//! Takes a terminal's colour codes out of a stream.

use std::io::{self, Read};

use anstream::adapter::StripBytes;

pub const ESCAPE: u8 = 0x1b;

pub struct Stripped<R> {
    input: R,
    state: StripBytes,
}

impl<R> Stripped<R> {
    pub fn new(input: R) -> Self {
        Self { input, state: StripBytes::new() }
    }
}

impl<R: Read> Read for Stripped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.input.read(buffer)?;
            let plain = self.state.strip_next(&buffer[..length]).collect::<Vec<_>>().concat();
            if length == 0 || !plain.is_empty() {
                buffer[..plain.len()].copy_from_slice(&plain);
                return Ok(plain.len());
            }
        }
    }
}
