"""One Kafka broker and one PostgreSQL server on loopback, both as durable as they are by default."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

SCRIPTS = Path(__file__).parent.parent / "peers"


@dataclass
class Peers:
    programs: Path
    brokers: str
    postgres: str

    def new_ledger(self) -> list[str]:
        """The flags of an empty ledger. The last is its topic."""
        name = f"b{uuid4().hex}"
        subprocess.run(
            [self.programs / "postgres/psql", "-q", self.postgres, "-c", f"CREATE DATABASE {name}"], check=True
        )
        return ["--kafka", self.brokers, "--database-url", f"{self.postgres}/{name}", "--topic", name]

    def kafka_tool(self, tool: str, *arguments: object) -> list[str]:
        return ["java", "-cp", f"{self.programs}/libs/*", f"org.apache.kafka.tools.{tool}", *map(str, arguments)]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def until_it_succeeds(command: list[str]) -> None:
    for _ in range(100):
        if subprocess.run(command, capture_output=True, check=False).returncode == 0:
            return
        time.sleep(0.2)
    raise SystemExit(f"{command} keeps failing")


@contextmanager
def running() -> Iterator[Peers]:
    programs = Path(subprocess.check_output([SCRIPTS / "install", "kafka-and-postgres"], text=True).strip())
    kafka_port, controller_port, postgres_port = free_port(), free_port(), free_port()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        for name, arguments, ending in (
            ("kafka", [kafka_port, controller_port], signal.SIGKILL),
            ("postgres", [postgres_port], signal.SIGQUIT),
        ):
            command = list(map(str, [SCRIPTS / name, programs, folder / name, *arguments]))
            quiet, environment = subprocess.DEVNULL, os.environ | {"KAFKA_OPTS": "-Xmx1g"}
            server = stack.enter_context(subprocess.Popen(command, stdout=quiet, stderr=quiet, env=environment))
            stack.callback(server.send_signal, ending)

        peers = Peers(programs, f"127.0.0.1:{kafka_port}", f"postgres://postgres@127.0.0.1:{postgres_port}")
        until_it_succeeds([f"{programs}/postgres/pg_isready", "-d", peers.postgres])
        until_it_succeeds(peers.kafka_tool("TopicCommand", "--bootstrap-server", peers.brokers, "--list"))
        yield peers
