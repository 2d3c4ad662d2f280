"""Becomes Keystone, Placement, and Nova on its fake driver, all on loopback. It prints when each is up.

The users are `admin`, and `alice` of the project `shop`. Both have the password `hush`.
STAND_INS serves Glance and the Nova of a second region. It serves Neutron too, unless the optional services are given ports.

Usage: /usr/bin/python3 cloud.py FOLDER BROKER STAND_INS keystone=PORT placement=PORT nova=PORT
           [neutron=PORT cinder=PORT octavia=PORT heat=PORT magnum=PORT]
"""

import os
import signal
import sqlite3
import sys
from pathlib import Path
from string import Template

import optional_services
from processes import call, finish, kill_all, once_it_answers, start, start_module

folder, broker, stand_ins = sys.argv[1:4]
ports = dict(argument.split("=") for argument in sys.argv[4:])
urls = {service: f"http://127.0.0.1:{port}" for service, port in ports.items()}
keystone, nova = f"{urls['keystone']}/v3", f"{urls['nova']}/v2.1"
has_optional_services = "neutron" in ports


def configure() -> None:
    login = f"auth_type = password\nauth_url = {keystone}\nusername = admin\npassword = hush\nuser_domain_id = default"
    values = {
        "folder": folder,
        "broker": broker,
        "stand_ins": stand_ins,
        "keystone": keystone,
        "network": urls.get("neutron", f"{stand_ins}/network"),
        # Heat deletes a server twice if it is soft-deleted, which is too quick for SQLite.
        "soft_deletion_seconds": 0 if has_optional_services else 3600,
        "user": login,
        "login": f"{login}\nproject_name = admin\nproject_domain_id = default",
        **{f"{service}_port": port for service, port in ports.items()},
    }
    here = Path(__file__).resolve().parent
    for template in (here / "settings").iterdir():
        Path(folder, template.name).write_text(Template(template.read_text()).safe_substitute(values))
    for name in (*ports, "nova-api", "cell0"):
        # Without this, a reader holds up every writer.
        sqlite3.connect(f"{folder}/{name}.sqlite").execute("PRAGMA journal_mode = WAL").connection.close()
    os.environ.update(OS_KEYSTONE_CONFIG_DIR=folder, OS_PLACEMENT_CONFIG_DIR=folder, PYTHONPATH=str(here))
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    os.chdir(folder)


def start_keystone() -> None:
    manage = ["keystone-manage", "--config-file", "keystone.conf"]
    finish(start(*manage, "db_sync"))
    finish(start(*manage, "fernet_setup", "--keystone-user", str(os.getuid()), "--keystone-group", str(os.getgid())))
    place = ["--bootstrap-region-id", "one", "--bootstrap-public-url", keystone]
    finish(start(*manage, "bootstrap", "--bootstrap-password", "hush", *place))
    start("keystone-wsgi-public", "--host", "127.0.0.1", "--port", ports["keystone"])


def log_in() -> str:
    domain = {"id": "default"}
    identity = {"methods": ["password"], "password": {"user": {"name": "admin", "domain": domain, "password": "hush"}}}
    request = {"auth": {"identity": identity, "scope": {"project": {"name": "admin", "domain": domain}}}}
    return call(f"{keystone}/auth/tokens", request)[1]["x-subject-token"]


def fill_keystone(token: str) -> None:
    def add(kind: str, **fields: str) -> str:
        return call(f"{keystone}/{kind}s", {kind: fields}, token)[0][kind]["id"]

    def find(kind: str, name: str) -> str:
        return call(f"{keystone}/{kind}s?name={name}", token=token)[0][f"{kind}s"][0]["id"]

    def grant(role: str, user: str, where: str) -> None:
        call(f"{keystone}/{where}/users/{user}/roles/{find('role', role)}", token=token, method="PUT")

    add("region", id="two")
    catalog = {
        "placement": {"one": urls["placement"]},
        "compute": {"one": nova, "two": f"{stand_ins}/compute"},
        "image": {"one": f"{stand_ins}/image"},
    }
    if has_optional_services:
        catalog |= {kind: {"one": url} for kind, url in optional_services.endpoints(urls).items()}
    for kind, by_region in catalog.items():
        service = add("service", type=kind, name=kind)
        for region, url in by_region.items():
            add("endpoint", service_id=service, region_id=region, url=url, interface="public")

    project, user = add("project", name="shop"), add("user", name="alice", password="hush")
    grant("member", user, f"projects/{project}")
    # Heat and Magnum make users for each stack and cluster.
    add("role", name="heat_stack_user")
    for domain in ("default", add("domain", name="clusters")):
        grant("admin", find("user", "admin"), f"domains/{domain}")


def manage_nova(*words: str) -> None:
    finish(start_module("nova.cmd.manage", *words))


def make_novas_databases() -> None:
    manage_nova("api_db", "sync")
    manage_nova("cell_v2", "map_cell0", "--database_connection", f"sqlite:///{folder}/cell0.sqlite")
    manage_nova("cell_v2", "create_cell")
    manage_nova("db", "sync")


def start_nova(token: str) -> None:
    start("placement-api", "--host", "127.0.0.1", "--port", ports["placement"])
    once_it_answers(lambda: call(f"{urls['placement']}/"))
    for service in ("conductor", "scheduler", "api_os_compute", "compute"):
        start_module(f"nova.cmd.{service}")

    once_it_answers(lambda: call(f"{urls['placement']}/resource_providers", token=token)[0]["resource_providers"])
    manage_nova("cell_v2", "discover_hosts")
    flavor = {"flavor": {"id": "1", "name": "tiny", "ram": 64, "vcpus": 1, "disk": 1}}
    once_it_answers(lambda: call(f"{nova}/flavors", flavor, token))


def main() -> None:
    configure()
    start_keystone()
    make_novas_databases()
    token = once_it_answers(log_in)
    fill_keystone(token)
    print("Keystone is up", flush=True)
    if has_optional_services:
        optional_services.start_all(urls)
        print("The optional services are up", flush=True)
    start_nova(token)
    print("Nova is up", flush=True)
    signal.pause()


signal.signal(signal.SIGTERM, lambda *_: sys.exit())
try:
    main()
finally:
    kill_all()
