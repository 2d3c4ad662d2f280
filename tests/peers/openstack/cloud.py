"""Becomes Keystone, Placement, and Nova on its fake driver, all on loopback. It prints when each is up.

The users are `admin`, and `alice` of the project `shop`. Both have the password `hush`.
STAND_INS serves Glance, Neutron, and the Nova of a second region.

Usage: /usr/bin/python3 cloud.py FOLDER BROKER STAND_INS KEYSTONE_PORT PLACEMENT_PORT NOVA_PORT
"""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from string import Template
from typing import Any
from urllib.request import Request, urlopen

folder, broker, stand_ins, keystone_port, placement_port, nova_port = sys.argv[1:]
keystone = f"http://127.0.0.1:{keystone_port}/v3"
nova = f"http://127.0.0.1:{nova_port}/v2.1"
started = []


def configure() -> None:
    login = (
        f"auth_type = password\nauth_url = {keystone}\nusername = admin\npassword = hush\nproject_name = admin\n"
        "user_domain_id = default\nproject_domain_id = default"
    )
    for name in ("keystone.conf", "placement.conf", "nova.conf", "nova-paste.ini"):
        template = Template((Path(__file__).parent / name).read_text())
        values = {"folder": folder, "broker": broker, "stand_ins": stand_ins, "nova_port": nova_port, "login": login}
        Path(folder, name).write_text(template.substitute(values))
    for name in ("keystone", "placement", "nova-api", "nova", "cell0"):
        # Without this, a reader holds up every writer.
        sqlite3.connect(f"{folder}/{name}.sqlite").execute("PRAGMA journal_mode = WAL").connection.close()
    os.environ.update(OS_KEYSTONE_CONFIG_DIR=folder, OS_PLACEMENT_CONFIG_DIR=folder)


def start(*words: str) -> subprocess.Popen:
    started.append(subprocess.Popen(words, cwd=folder))
    return started[-1]


def start_nova(module: str, *words: str) -> subprocess.Popen:
    program = f"import sys; from nova.cmd.{module} import main; sys.exit(main())"
    return start(sys.executable, "-c", program, "--config-file", "nova.conf", *words)


def finish(process: subprocess.Popen) -> None:
    if process.wait() != 0:
        sys.exit(f"{process.args} has failed")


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


def start_keystone() -> None:
    manage = ["keystone-manage", "--config-file", "keystone.conf"]
    finish(start(*manage, "db_sync"))
    finish(start(*manage, "fernet_setup", "--keystone-user", str(os.getuid()), "--keystone-group", str(os.getgid())))
    place = ["--bootstrap-region-id", "one", "--bootstrap-public-url", keystone]
    finish(start(*manage, "bootstrap", "--bootstrap-password", "hush", *place))
    start("keystone-wsgi-public", "--host", "127.0.0.1", "--port", keystone_port)


def log_in() -> str:
    domain = {"id": "default"}
    identity = {"methods": ["password"], "password": {"user": {"name": "admin", "domain": domain, "password": "hush"}}}
    request = {"auth": {"identity": identity, "scope": {"project": {"name": "admin", "domain": domain}}}}
    return call(f"{keystone}/auth/tokens", request)[1]["x-subject-token"]


def fill_keystone(token: str) -> None:
    def add(kind: str, **fields: str) -> str:
        return call(f"{keystone}/{kind}s", {kind: fields}, token)[0][kind]["id"]

    add("region", id="two")
    catalog = {
        "placement": {"one": f"http://127.0.0.1:{placement_port}"},
        "compute": {"one": nova, "two": f"{stand_ins}/compute"},
        "image": {"one": f"{stand_ins}/image"},
    }
    for kind, urls in catalog.items():
        service = add("service", type=kind, name=kind)
        for region, url in urls.items():
            add("endpoint", service_id=service, region_id=region, url=url, interface="public")

    project, user = add("project", name="shop"), add("user", name="alice", password="hush")
    role = call(f"{keystone}/roles?name=member", token=token)[0]["roles"][0]["id"]
    call(f"{keystone}/projects/{project}/users/{user}/roles/{role}", token=token, method="PUT")


def make_novas_databases() -> None:
    finish(start_nova("manage", "api_db", "sync"))
    finish(start_nova("manage", "cell_v2", "map_cell0", "--database_connection", f"sqlite:///{folder}/cell0.sqlite"))
    finish(start_nova("manage", "cell_v2", "create_cell"))
    finish(start_nova("manage", "db", "sync"))


def main() -> None:
    configure()
    start_keystone()
    make_novas_databases()
    token = once_it_answers(log_in)
    fill_keystone(token)
    print("Keystone is up", flush=True)
    start("placement-api", "--host", "127.0.0.1", "--port", placement_port)
    once_it_answers(lambda: call(f"http://127.0.0.1:{placement_port}/"))
    for service in ("conductor", "scheduler", "api_os_compute", "compute"):
        start_nova(service)

    providers = f"http://127.0.0.1:{placement_port}/resource_providers"
    once_it_answers(lambda: call(providers, token=token)[0]["resource_providers"])
    finish(start_nova("manage", "cell_v2", "discover_hosts"))
    flavor = {"flavor": {"id": "1", "name": "tiny", "ram": 64, "vcpus": 1, "disk": 1}}
    once_it_answers(lambda: call(f"{nova}/flavors", flavor, token))
    print("Nova is up", flush=True)
    signal.pause()


signal.signal(signal.SIGTERM, lambda *_: sys.exit())
try:
    main()
finally:
    for process in started:
        process.kill()
