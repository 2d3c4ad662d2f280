"""A fleet as real ones are: its VMs have claims, Nodes, listings and findings, and each lives for days."""

import time

from measure import Bench, row
from records import DAY, HOUR, MINUTE, START, Ledger, Vm, held

DAYS, LIFE, ORPHAN_EVERY = 10, 3 * DAY, 100


def play(ledger: Ledger, size: int) -> tuple[float, str]:
    """Imports each day's trail and listings. Gives the seconds that took, and a time in the middle of it."""
    vms = [Vm(number, START + (DAYS * DAY - HOUR) * number // size, f"pool-{number % 8}") for number in range(size)]
    seconds, midway = 0.0, ""
    for day in range(DAYS):
        begin, end = START + day * DAY, START + (day + 1) * DAY
        calls = [vm.launch() for vm in vms if begin <= vm.born < end]
        calls += [vm.tagging(vm.born + age) for age in (DAY, 2 * DAY) for vm in vms if begin <= vm.born + age < end]
        calls += [vm.termination(vm.born + LIFE) for vm in vms if begin <= vm.born + LIFE < end]
        alive = [vm for vm in vms if vm.born < end - HOUR and vm.born + LIFE >= end]
        seconds += ledger.trail(calls).seconds
        seconds += ledger.list_cluster(end - MINUTE, held(vm for vm in alive if vm.number % ORPHAN_EVERY)).seconds
        seconds += ledger.list_vms(end - MINUTE, alive).seconds
        if day == DAYS // 2:
            time.sleep(1)
            midway = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    ledger.expect("orphan", size // ORPHAN_EVERY)
    return seconds, midway


def growth(bench: Bench) -> None:
    small, large = Ledger(bench, "small"), Ledger(bench, "large")
    (few, _), (many, midway) = play(small, 2_000), play(large, 20_000)
    row("Ten days of 20,000 VMs with claims and Nodes, against 2,000: time", many, few, "s")
    row("The same: size on disk", large.megabytes(), small.megabytes(), "MB")
    rebuild = large.run("rebuild").seconds
    row("`rebuild` of the larger, against its imports", rebuild, many, "s")
    row(
        "`leaks --known-at` its sixth day, against its imports",
        large.run("leaks", "--known-at", midway).seconds,
        many,
        "s",
    )


def polling(bench: Bench) -> None:
    """A file grows by whole pages, so one poll's share is taken from many."""
    ledger, polls = Ledger(bench, "polled"), 100
    vms = [Vm(number, START - DAY) for number in range(10_000)]
    ledger.list_vms(START, vms)
    first = ledger.megabytes()
    for poll in range(1, polls + 1):
        ledger.list_vms(START + poll * MINUTE, vms)
    quiet = ledger.megabytes()
    for poll in range(polls + 1, 2 * polls + 1):
        vms[poll] = Vm(10_000 + poll, START + poll * MINUTE)
        ledger.list_vms(START + poll * MINUTE, vms)
    row(
        "Disk for an unchanged poll of 10,000 VMs, against the first",
        1000 * (quiet - first) / polls,
        1000 * first,
        "KB",
    )
    row("The same, where one VM has been replaced", 1000 * (ledger.megabytes() - quiet) / polls, 1000 * first, "KB")
