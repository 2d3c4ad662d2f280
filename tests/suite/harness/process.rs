//! A process that a test has started, and that ends with it.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, prlimit};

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

    /// Ends it when all the tests have ended, for one that is kept in a static and so is never dropped.
    pub fn end_with_the_run(&self) {
        static WATCHERS: Mutex<Vec<Child>> = Mutex::new(Vec::new());
        // Its input closes when this process ends, however that happens.
        let script = format!("read -r _; kill -{} {}", self.last_signal.as_raw(), self.child.id());
        let mut watcher = Command::new("sh");
        watcher.args(["-c", &script]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        WATCHERS.lock().unwrap().push(watcher.spawn().unwrap());
    }

    /// The most memory that it has had at once.
    pub fn peak_mib(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
        kib.unwrap().parse::<u64>().unwrap() >> 10
    }

    /// It can write nothing past so many bytes of a file.
    pub fn limit_file_size(&self, bytes: Option<u64>) {
        prlimit(Some(Pid::from_child(&self.child)), Resource::Fsize, Rlimit { current: bytes, maximum: None }).unwrap();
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
