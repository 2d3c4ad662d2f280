//! Results go to standard output, and messages to standard error.

use std::io::{self, Write};

use text::printable;

pub fn write(output: String) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(output.as_bytes())?;
    Ok(stdout.flush()?)
}

/// Writes one line, which may hold foreign text, to standard error.
pub fn tell(message: &str) {
    tell_lines(&printable(message));
}

pub fn tell_lines(message: &str) {
    drop(writeln!(io::stderr(), "{message}"));
}
