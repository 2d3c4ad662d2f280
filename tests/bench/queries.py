"""What a query costs on a large ledger, against one of a hundredth of its size with the same findings."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from http.client import HTTPConnection
from random import Random
from statistics import median, quantiles

from measure import Bench, call, row, serving
from records import START, instance_id, stamp

YEAR = 365 * 86_400
ORPHANS, REQUESTS = 20, 1500

CALL = (
    '{"eventVersion":"1.10","eventID":"%s","eventTime":"%s","eventSource":"ec2.amazonaws.com","eventName":"%s",'
    '"awsRegion":"us-west-2","recipientAccountId":"%012d","userIdentity":{"arn":"arn:aws:iam::1:user/launcher"},%s}\n'
)
LAUNCH = (
    '"responseElements":{"instancesSet":{"items":[{"instanceId":"%s","privateIpAddress":"10.%d.%d.%d","tagSet":%s}]}}'
)
TAGS = '[{"key":"Name","value":"web-%d"},{"key":"kubernetes.io/cluster/c%d","value":"owned"},{"key":"aws:autoscaling:groupName","value":"web"}]'
TAGGING = '"requestParameters":{"resourcesSet":[{"resourceId":"%s"}],"tagSet":[{"key":"release","value":"%d"}]}'
CHANGE = '"requestParameters":{"instancesSet":{"items":[{"instanceId":"%s"}]}}'


def history(vms: int, one_in: int = 20) -> Iterator[str]:
    """Ten events for each VM, over a year, in 20 clusters of 4 accounts. One VM in so many stays alive."""
    for number in range(vms):
        vm, born, cluster = instance_id(number), START + YEAR * number // vms, number // 20 % 20
        launch = LAUNCH % (vm, number >> 16, number >> 8 & 255, number & 255, TAGS % (number, cluster))
        calls = [("RunInstances", launch), *[("CreateTags", TAGGING % (vm, release)) for release in range(6)]]
        last = "TerminateInstances" if number % one_in else "StartInstances"
        calls += [(name, CHANGE % vm) for name in ("StopInstances", "StartInstances", last)]
        for step, (name, body) in enumerate(calls):
            yield CALL % (f"{number}-{step}", stamp(born + 600 * step), name, cluster % 4 + 1, body)


def add_orphans(bench: Bench, ledger: str) -> None:
    tags = [{"Key": "kubernetes.io/cluster/leaky", "Value": "owned"}, {"Key": "karpenter.sh/nodepool", "Value": "a"}]
    common = {"Placement": {"AvailabilityZone": "eu-west-1a"}, "State": {"Name": "running"}, "Tags": tags}
    vms = [common | {"InstanceId": f"i-{n}", "LaunchTime": stamp(START - 7200 * (n + 1))} for n in range(ORPHANS + 1)]
    claim = {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodeClaim",
        "metadata": {"name": "a"},
        "status": {"providerID": "i-0"},
    }
    for listing in ({"Reservations": [{"OwnerId": "000000000009", "Instances": vms}]}, [claim]):
        flags = ["--complete", "--cluster", "leaky", "--observed-at", stamp(START)]
        bench.vmledger(ledger, "import", "-", *flags, lines=[json.dumps(listing)])


class Client:
    def __init__(self, address: str, vms: int) -> None:
        self.connection, self.vms, self.rng = HTTPConnection(address), vms, Random(1)

    def call(self, path: str, body: object = None) -> bytes:
        return call(self.connection, path, None if body is None else json.dumps(body))

    def some_vm(self) -> str:
        """One of the year's first half, which has been launched by `some_time`."""
        return instance_id(self.rng.randrange(self.vms // 2))

    def some_time(self) -> str:
        return stamp(START + YEAR * self.rng.uniform(0.5, 1))

    def replay_an_hour(self) -> None:
        start = START + YEAR * self.rng.uniform(0.5, 1)
        self.call(f"/replay?from={stamp(start)}&to={stamp(start + 3600)}")

    def tag_and_show(self) -> None:
        vm, value = instance_id(20 * self.rng.randrange(self.vms // 20)), str(self.rng.random())
        event = {"subject": f"aws:{vm}", "occurred_at": stamp(time.time()), "tagged": {"tags": {"probe": value}}}
        self.call("/v1/events?wait=true", event)
        if value.encode() not in self.call(f"/v1/vms/{vm}"):
            raise SystemExit("an event was answered before queries saw it")


QUERIES: dict[str, Callable[[Client], object]] = {
    "`show`": lambda it: it.call(f"/v1/vms/{it.some_vm()}"),
    "`show --at`": lambda it: it.call(f"/v1/vms/{it.some_vm()}?at={it.some_time()}"),
    "`leaks`": lambda it: it.call("/v1/leaks"),
    "`leaks --at`": lambda it: it.call(f"/v1/leaks?at={it.some_time()}"),
    "A page of `vms`": lambda it: it.call("/v1/vms"),
    "A page of `vms --alive`": lambda it: it.call("/v1/vms?alive=true"),
    "A page of `vms --at`": lambda it: it.call(f"/v1/vms?at={it.some_time()}"),
    "One new event, to its answer": Client.tag_and_show,
}


def scale(bench: Bench) -> None:
    sizes = {"large": bench.vms, "small": bench.vms // 100}
    costs = [bench.vmledger(ledger, "import", "-", lines=history(vms)) for ledger, vms in sizes.items()]
    row(
        f"Import of {bench.vms:,} VMs and ten events each, against a hundredth: time",
        costs[0].seconds,
        costs[1].seconds,
        "s",
    )
    row("The same: memory", costs[0].peak_mib, costs[1].peak_mib, "MiB")

    with ExitStack() as stack:
        clients = []
        for ledger, vms in sizes.items():
            add_orphans(bench, ledger)
            clients.append(Client(stack.enter_context(serving(bench, "--data-dir", bench.scratch / ledger)), vms))
            leaks = json.loads(clients[-1].call("/v1/leaks"))
            if (len(leaks["items"]), leaks["balance"]["claimed"]) != (ORPHANS, vms // 20 + 1):
                raise SystemExit(f"the {ledger} ledger is not as it should be: {leaks['balance']}")

        for name, query in QUERIES.items():
            large, small = (quantiles(times, n=100)[-1] for times in in_turn(clients, query, REQUESTS))
            row(f"{name} on those two: p99", large, small, "ms")


PAGES: dict[str, Callable[[Client], object]] = {
    "overview": lambda it: it.call("/"),
    "list of VMs": lambda it: it.call("/vms"),
    "search for a name": lambda it: it.call(f"/vms?search=web-{it.vms - 1}"),
    "page of a VM": lambda it: it.call(f"/vms/{it.some_vm()}"),
    "replay of an hour": Client.replay_an_hour,
    "scrape of `/metrics`": lambda it: it.call("/metrics"),
}


def pages(bench: Bench) -> None:
    with ExitStack() as stack:
        clients = []
        for ledger, vms in {"large": 50_000, "small": 500}.items():
            bench.vmledger(ledger, "import", "-", lines=history(vms, one_in=1))
            add_orphans(bench, ledger)
            clients.append(Client(stack.enter_context(serving(bench, "--data-dir", bench.scratch / ledger)), vms))
        for name, page in PAGES.items():
            large, small = (median(times) for times in in_turn(clients, page, 30))
            row(f"The {name}, with 50,000 VMs alive against 500", large, small, "ms")


def in_turn(clients: list[Client], query: Callable[[Client], object], requests: int) -> list[list[float]]:
    """For each client, the milliseconds that each request took."""
    took: list[list[float]] = [[] for _ in clients]
    for _ in range(requests):
        for client, times in zip(clients, took, strict=True):
            start = time.perf_counter()
            query(client)
            times.append(1000 * (time.perf_counter() - start))
    return took
