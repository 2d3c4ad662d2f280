"""The work by which `deploy/package/compile` learns which code is hot. The compiler takes the rest for cold."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import cluster
import fleet
import imports
import queries
import shapes
from measure import Bench, ignore_own_settings, run, serving
from records import Ledger, stamp

# Not the benchmark's, so that it measures records which the compiler has not seen.
SEED = 7
VMS, REQUESTS, EVENTS = 5000, 100, 40_000


def trails(bench: Bench) -> None:
    for name, records, vm_share in (("mixed", 100_000, 0.05), ("dense", 40_000, 1)):
        bench.vmledger(name, "import", imports.trail(bench, records, vm_share, SEED))
        bench.vmledger(name, "rebuild")


def histories(bench: Bench) -> None:
    ledger = Ledger(bench, "fleet")
    _, midway = fleet.play(ledger, 1000)
    for command in (["leaks", "--known-at", midway], ["vms"], ["claims"], ["rebuild"], ["verify"]):
        ledger.run(*command)
    for _, shape, size in shapes.SHAPES:
        shape(Ledger(bench, shape.__name__), size)


def service(bench: Bench) -> None:
    bench.vmledger("served", "import", "-", lines=queries.history(VMS))
    queries.add_orphans(bench, "served")
    with serving(bench, "--data-dir", bench.scratch / "served") as address:
        client, before = queries.Client(address, VMS), stamp(time.time())
        for query in (queries.QUERIES | queries.PAGES).values():
            queries.in_turn([client], query, REQUESTS)
        client.call(f"/v1/leaks?known_at={before}")
        with ThreadPoolExecutor(cluster.SENDERS) as senders:
            bodies = cluster.requests(10 * EVENTS, EVENTS)
            list(senders.map(lambda body: cluster.post(address, "/v1/events?wait=true", body), bodies))


def main() -> None:
    ignore_own_settings()
    with TemporaryDirectory() as folder:
        bench = Bench(Path(sys.argv[1]).resolve(), Path(folder), runs=1, vms=VMS)
        # Its incidents reach the other providers' parsers and rules.
        run(bench.binary, "demo", "--no-serve", "-o", "json")
        for work in (trails, histories, service):
            work(bench)


if __name__ == "__main__":
    main()
