"""Runs a process and tells what it cost, and prints the table's rows."""

import json
import os
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any


@dataclass
class Cost:
    seconds: float
    peak_mib: float
    answer: Any


def ignore_own_settings() -> None:
    """With the user's configuration, `serve` would poll real sources and send real notifications."""
    for name in [name for name in os.environ if name.startswith("VMLEDGER_")]:
        del os.environ[name]
    os.environ["VMLEDGER_CONFIG"] = os.devnull


def run(*command: object, lines: Iterable[str] = ()) -> Cost:
    """The command reads `lines`, and prints JSON."""
    start = time.perf_counter()
    pipe = subprocess.PIPE
    with subprocess.Popen(list(map(str, command)), stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True) as it:
        assert it.stdin and it.stdout
        it.stdin.writelines(lines)
        it.stdin.close()
        output = it.stdout.read()
        _, status, usage = os.wait4(it.pid, 0)
    if status != 0:
        raise SystemExit(f"{command} failed: {output}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024, json.loads(output))


@dataclass
class Bench:
    binary: Path
    cache: Path
    runs: int
    vms: int

    @property
    def scratch(self) -> Path:
        return self.cache / "scratch"

    def vmledger(self, ledger: str, *arguments: object, lines: Iterable[str] = ()) -> Cost:
        return run(self.binary, *arguments, "--data-dir", self.scratch / ledger, "-o", "json", lines=lines)

    def size(self, ledger: str, files: str = "*") -> int:
        return sum(file.stat().st_size for file in (self.scratch / ledger).glob(files))


@contextmanager
def serving(bench: Bench, *ledger: object) -> Iterator[str]:
    """Gives the address of `vmledger serve`."""
    command = list(map(str, [bench.binary, "serve", "--listen", "127.0.0.1:0", *ledger]))
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        try:
            yield next(line for line in server.stderr if line.startswith("Listening")).strip().rpartition("//")[2]
        finally:
            server.terminate()


def call(connection: HTTPConnection, path: str, body: str | None = None) -> bytes:
    connection.request("GET" if body is None else "POST", path, body)
    response = connection.getresponse()
    text = response.read()
    if response.status != 200:
        raise SystemExit(f"{path}: {text!r}")
    return text


def row(measure: str, this: float, against: float, unit: str, ratio: float | None = None) -> None:
    ratio = this / against if ratio is None else ratio
    print(f"| {measure} | {this:.3g} {unit} | {against:.3g} {unit} | {ratio:.2f}× |".replace("e+0", "e"), flush=True)
