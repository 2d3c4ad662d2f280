"""Neutron, Cinder, Octavia, Heat and Magnum, on drivers that touch no network, disk or VM."""

import socket
from functools import partial
from urllib.parse import urlsplit

from processes import finish, once_it_answers, start, start_module, start_python

# The checks of Neutron's test driver hold only in Neutron's own tests.
NEUTRON = """
from neutron.cmd.eventlet.server import main
from neutron.tests.unit.plugins.ml2.drivers.mechanism_test import TestMechanismDriver
TestMechanismDriver._check_port_context = lambda *_: None
main()
"""
MODULES = [
    *(f"cinder.cmd.{part}" for part in ("api", "scheduler", "volume", "backup")),
    *(f"octavia.cmd.{part}" for part in ("api", "octavia_worker")),
    *(f"heat.cmd.{part}" for part in ("api", "engine")),
    *(f"magnum.cmd.{part}" for part in ("api", "conductor")),
]


def endpoints(urls: dict[str, str]) -> dict[str, str]:
    return {
        "network": urls["neutron"],
        "volumev3": f"{urls['cinder']}/v3/%(project_id)s",
        "load-balancer": urls["octavia"],
        "orchestration": f"{urls['heat']}/v1/%(project_id)s",
        "container-infra": f"{urls['magnum']}/v1",
    }


def start_all(urls: dict[str, str]) -> None:
    authority = "-x509 -newkey rsa:2048 -nodes -keyout octavia.key -out octavia.crt -subj /CN=octavia"
    preparations = [
        start("openssl", "req", *authority.split()),
        start_python("import make_tables"),
        start_module("cinder.cmd.manage", "db", "sync"),
        start_module("heat.cmd.manage", "db_sync"),
    ]
    for preparation in preparations:
        finish(preparation)
    start_python(NEUTRON, "--config-file", "neutron.conf")
    for module in MODULES:
        start_module(module)
    for url in endpoints(urls).values():
        once_it_answers(partial(socket.create_connection, ("127.0.0.1", urlsplit(url).port))).close()
