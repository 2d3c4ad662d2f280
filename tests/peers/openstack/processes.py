"""Starts the services of a cloud, and calls them."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any
from urllib.request import Request, urlopen

started: list[subprocess.Popen] = []


def start(*words: str) -> subprocess.Popen:
    started.append(subprocess.Popen(words, process_group=0))
    return started[-1]


def start_python(program: str, *words: str) -> subprocess.Popen:
    return start(sys.executable, "-c", program, *words)


def start_module(module: str, *words: str) -> subprocess.Popen:
    """Debian has the commands in other packages, which would also start them as system services."""
    settings = f"{module.split('.')[0]}.conf"
    return start_python(f"import sys; from {module} import main; sys.exit(main())", "--config-file", settings, *words)


def finish(process: subprocess.Popen) -> None:
    if process.wait() != 0:
        sys.exit(f"{process.args} has failed")


def kill_all() -> None:
    """With the workers that they have forked."""
    for process in started:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)


def call(url: str, body: dict | None = None, token: str = "", method: str | None = None) -> tuple:
    headers = {"content-type": "application/json", "x-auth-token": token, "openstack-api-version": "compute 2.47"}
    with urlopen(Request(url, body and json.dumps(body).encode(), headers, method=method)) as answer:
        return json.loads(answer.read() or "null"), answer.headers


def once_it_answers(ask: Callable[[], Any]) -> Any:
    while True:
        if any(process.poll() for process in started):
            sys.exit("a service has failed")
        try:
            if answer := ask():
                return answer
        except OSError:
            pass
        time.sleep(0.2)
