"""Histories that are easy to make quadratic. Each is played at one size, and at ten times that."""

from collections.abc import Callable

from measure import Bench, Cost, row
from records import DAY, HOUR, MINUTE, START, Ledger, Record, Vm, held, kubernetes_object, stamp

OLD = [Vm(number, START - DAY) for number in range(1, 6)]
TODAY = START + DAY


def after(ledger: Ledger, gone: list[Record], late: Vm, objects: list[Record]) -> Cost:
    """The cost of today's listing, in a cluster that had some objects for ten minutes yesterday."""
    ledger.list_cluster(START, held(OLD) + gone)
    ledger.list_cluster(START + 10 * MINUTE, held(OLD))
    ledger.list_vms(TODAY, [*OLD, late])
    return ledger.list_cluster(TODAY, held(OLD) + objects)


def past_pods(ledger: Ledger, size: int) -> Cost:
    message = "0/5 nodes are available: 5 node(s) had untolerated taint {dedicated: batch}."
    waiting = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}
    status = {"phase": "Pending", "conditions": [waiting]}
    pods = [kubernetes_object("v1", "Pod", f"job-{number}", START, status=status) for number in range(size)]
    late, taint = Vm(0, TODAY - HOUR), {"key": "karpenter.sh/unregistered", "effect": "NoExecute"}
    cost = after(ledger, pods, late, [late.claim(), late.node(taints=[taint])])
    ledger.expect("stuck-taint", 1)
    return cost


def past_nodes(ledger: Ledger, size: int) -> Cost:
    unplaced = [Vm(100 + number, START).node(providerID="") for number in range(size)]
    late = Vm(0, TODAY - HOUR)
    cost = after(ledger, unplaced, late, [late.claim()])
    ledger.expect("never-joined", 1)
    return cost


def storm_clean_up(ledger: Ledger, size: int) -> Cost:
    storm = [Vm(100 + number, START + 50 * MINUTE * number // size) for number in range(size)]
    ledger.trail(vm.launch() for vm in storm)
    ledger.list_cluster(START + 2 * HOUR, held(OLD))
    ledger.list_vms(START + 2 * HOUR, OLD + storm)
    cost = ledger.trail(vm.termination(START + 3 * HOUR + vm.number) for vm in storm)
    ledger.expect("launch-storm", 1)
    return cost


def changing_tag(ledger: Ledger, size: int) -> Cost:
    ledger.list_cluster(START, held(OLD))
    costs = []
    for at in range(START, START + size * MINUTE, MINUTE):
        costs.append(ledger.list_vms(at, [Vm(1, START - DAY, more_tags={"seen": stamp(at)}), *OLD[1:]]))
    return sorted(costs[-21:], key=lambda cost: cost.seconds)[10]


def quiet_polls(ledger: Ledger, size: int) -> Cost:
    for at in range(START, START + size * MINUTE, MINUTE):
        ledger.list_vms(at, OLD)
    return ledger.run("rebuild")


SHAPES: list[tuple[str, Callable[[Ledger, int], Cost], int]] = [
    ("A stuck taint, after {} Pods have waited and gone", past_pods, 200),
    ("A VM that fails to join, after {} unplaced Nodes have gone", past_nodes, 120),
    ("Ending a storm of {} VMs, one each second", storm_clean_up, 200),
    ("A poll, after a tag has changed at each of {}", changing_tag, 100),
    ("`rebuild`, after {} quiet polls", quiet_polls, 100),
]


def growth(bench: Bench) -> None:
    for title, shape, size in SHAPES:
        small, large = (shape(Ledger(bench, f"{shape.__name__}-{each}"), each) for each in (size, 10 * size))
        row(title.format(f"{10 * size:,}") + ", against a tenth", 1000 * large.seconds, 1000 * small.seconds, "ms")
