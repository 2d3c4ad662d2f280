"""What cluster mode costs: an import against embedded mode's, and a stream of events against Kafka's own producer."""

import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from statistics import median, quantiles

import imports
from measure import Bench, Cost, call, row, run, serving
from peers import Peers, running
from records import START, instance_id, stamp

EVENTS, EVENTS_IN_A_REQUEST, SENDERS = 400_000, 200, 8
SECONDS_OF_WAITING = 30


def mode(bench: Bench) -> None:
    with running() as peers:
        dense_trail(bench, peers)
        stream(bench, peers)


def dense_trail(bench: Bench, peers: Peers) -> None:
    folder = imports.trail(bench, 200_000, 1)

    def load() -> Cost:
        return run(bench.binary, "import", folder, "-o", "json", *peers.new_ledger())

    # The broker compiles itself during the first.
    load()
    pairs = [(load(), imports.load(bench, folder)) for _ in range(bench.runs)]
    if any(cluster.answer["events"] != embedded.answer["events"] for cluster, embedded in pairs):
        raise SystemExit("the two modes have not folded the same events")
    cluster, embedded = (median(cost.seconds for cost in costs) for costs in zip(*pairs, strict=True))
    ratio = median(cluster.seconds / embedded.seconds for cluster, embedded in pairs)
    row("Import of 200k records, all about VMs, in cluster mode, against embedded", cluster, embedded, "s", ratio)


def event(number: int) -> dict[str, object]:
    """Each VM is launched, tagged twice and terminated, in four requests that are some way apart."""
    step, vm = number // 10_000 % 4, number // 40_000 * 10_000 + number % 10_000
    launch = {"instance_type": "m6i.large", "tags": {"Name": f"web-{vm}", "team": f"team-{vm % 20}"}}
    tagging = {"tagged": {"tags": {"release": str(step)}}}
    place = {"account": f"{vm % 4:012}", "region": "us-west-2"}
    change = [{"allocated": launch}, tagging, tagging, {"terminated": {}}][step]
    return {"subject": f"aws:{instance_id(vm)}", "occurred_at": stamp(START + number), "place": place, **change}


def requests(first: int, events: int) -> list[str]:
    starts = range(first, first + events, EVENTS_IN_A_REQUEST)
    return [json.dumps([event(start + n) for n in range(EVENTS_IN_A_REQUEST)]) for start in starts]


def post(address: str, path: str, body: str) -> None:
    with closing(HTTPConnection(address)) as connection:
        call(connection, path, body)


def stream(bench: Bench, peers: Peers) -> None:
    ledger, bodies = peers.new_ledger(), requests(0, EVENTS)
    with serving(bench, *ledger) as address:
        start = time.perf_counter()
        with ThreadPoolExecutor(SENDERS) as senders:
            list(senders.map(lambda body: post(address, "/v1/events", body), bodies))
        logged = EVENTS / (time.perf_counter() - start)
        with closing(HTTPConnection(address)) as connection:
            while json.loads(call(connection, "/readyz"))["lag"] != 0:
                time.sleep(0.05)
        folded = EVENTS / (time.perf_counter() - start)
        waits = quantiles(waits_at(address, folded / 4), n=100)

    kafka = kafkas_own_rate(bench, peers)
    row("Events from POST into the topic, against Kafka's producer benchmark", logged / 1e3, kafka / 1e3, "k/s")
    row("Events from POST into answers, against the same", folded / 1e3, kafka / 1e3, "k/s")
    row("From POST to answer at a quarter of that rate, against a second: p50", waits[49], 1, "s")
    row("The same: p99", waits[98], 1, "s")


def waits_at(address: str, rate: float) -> list[float]:
    """Each request is timed from when it was due, so a slow answer cannot hide by holding up the next."""
    bodies, start = requests(EVENTS, int(rate * SECONDS_OF_WAITING)), time.perf_counter()

    def wait(number: int) -> float:
        due = start + number * EVENTS_IN_A_REQUEST / rate
        time.sleep(max(0, due - time.perf_counter()))
        post(address, "/v1/events?wait=true", bodies[number])
        return time.perf_counter() - due

    with ThreadPoolExecutor(48) as senders:
        return list(senders.map(wait, range(len(bodies))))


def kafkas_own_rate(bench: Bench, peers: Peers) -> float:
    """On a topic that vmledger has made, with its producer's guarantees, and messages of about its size."""
    ledger = peers.new_ledger()
    run(bench.binary, "sources", "-o", "json", *ledger)
    load = ["--topic", ledger[-1], "--num-records", EVENTS, "--record-size", 160, "--throughput", -1]
    properties = [f"bootstrap.servers={peers.brokers}", "acks=all", "enable.idempotence=true", "compression.type=zstd"]
    command = peers.kafka_tool("ProducerPerformance", *load, "--producer-props", *properties)
    report = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
    return float(re.findall(r"([\d.]+) records/sec", report)[-1])
