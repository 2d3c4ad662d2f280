//! A process that a test has started, and that ends with it.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

pub struct Process {
    child: Child,
    output: PathBuf,
    last_signal: Signal,
}

impl Process {
    /// What it prints goes to a file in the folder.
    pub fn start(command: &mut Command, folder: &Path) -> Self {
        let output = folder.join(format!("{}.log", fastrand::u64(..)));
        let file = File::create(&output).unwrap();
        let child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        Self { child, output, last_signal: Signal::KILL }
    }

    pub fn ended_by(mut self, signal: Signal) -> Self {
        self.last_signal = signal;
        self
    }

    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.output).unwrap_or_default()).into()
    }

    /// Waits until it is so, and fails if the process ends first.
    #[track_caller]
    pub fn until<T>(&mut self, what: &str, mut is_so: impl FnMut(&Self) -> Option<T>) -> T {
        eventually(what, || {
            assert!(self.child.try_wait().unwrap().is_none(), "it ended before {what}: {}", self.output());
            is_so(self)
        })
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        if self.child.try_wait().unwrap().is_none() {
            self.signal(signal);
        }
        self.child.wait().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let output = self.output();
            eprintln!("--- {}", &output[output.floor_char_boundary(output.len().saturating_sub(1500))..]);
        }
        self.stop(self.last_signal);
    }
}

/// The bound only keeps a broken test from hanging.
#[track_caller]
pub fn eventually<T>(what: &str, mut is_so: impl FnMut() -> Option<T>) -> T {
    let (start, mut pause) = (Instant::now(), Duration::from_millis(5));
    loop {
        if let Some(value) = is_so() {
            return value;
        }
        assert!(start.elapsed() < Duration::from_mins(2), "it never came to pass that {what}");
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(200));
    }
}

/// It is below those that the system hands out by itself, so it stays free while its server restarts.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| fastrand::u16(20_000..30_000).into());
    let mut ports = std::iter::repeat_with(|| NEXT.fetch_add(1, Ordering::Relaxed));
    ports.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}
