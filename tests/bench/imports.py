"""What an import costs."""

import hashlib
import json
import shutil
import sys
import time
from pathlib import Path
from statistics import median

from measure import Bench, Cost, row, run
from queries import CALL, TAGGING
from records import stamp

HERE = Path(__file__).parent


def trail(bench: Bench, records: int, vm_share: float, seed: int = 1) -> Path:
    folder = bench.cache / f"trail-{records}-{vm_share}-{seed}"
    if not Path(f"{folder}.truth.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        flags = ["--records", records, "--vm-share", vm_share, "--seed", seed]
        run(sys.executable, HERE / "make_trail.py", folder, *flags)
    return folder


def load(bench: Bench, folder: Path) -> Cost:
    shutil.rmtree(bench.scratch / "trail", ignore_errors=True)
    # Else a small trail would come from the page cache, and a large one from the disk.
    for file in folder.rglob("*.gz"):
        file.read_bytes()
    return bench.vmledger("trail", "import", folder)


def check(bench: Bench, folder: Path) -> None:
    alive = sorted(vm["id"].removeprefix("aws:") for vm in bench.vmledger("trail", "vms", "--alive").answer["items"])
    truth = json.loads(Path(f"{folder}.truth.json").read_text())
    if hashlib.sha256("\n".join(alive).encode()).hexdigest() != truth["alive_sha256"]:
        raise SystemExit(f"the VMs that are alive after importing {folder} are not the true ones")


def against_duckdb(bench: Bench) -> None:
    for name, folder in (
        ("1M records, 5% about VMs", trail(bench, 1_000_000, 0.05)),
        ("200k records, all about VMs", trail(bench, 200_000, 1)),
    ):
        pairs = [
            (load(bench, folder), run(sys.executable, HERE / "duckdb_baseline.py", folder).answer)
            for _ in range(bench.runs)
        ]
        ours, theirs = median(cost.seconds for cost, _ in pairs), median(peer["seconds"] for _, peer in pairs)
        row(
            f"Import of {name}, against DuckDB: time",
            ours,
            theirs,
            "s",
            median(cost.seconds / peer["seconds"] for cost, peer in pairs),
        )
        row("The same: size on disk", bench.size("trail") / 1e6, pairs[-1][1]["database_mb"], "MB")
        row("The same: memory", median(cost.peak_mib for cost, _ in pairs), pairs[-1][1]["peak_rss_mib"], "MiB")
        check(bench, folder)
    row("`rebuild` of that ledger, against its import", bench.vmledger("trail", "rebuild").seconds, ours, "s")
    known_at(bench, ours)


def known_at(bench: Bench, import_seconds: float) -> None:
    """Asks about the time before one VM in a hundred was tagged."""
    vms = [vm["id"].removeprefix("aws:") for vm in bench.vmledger("trail", "vms").answer["items"][::100]]
    before = stamp(time.time())
    time.sleep(1)
    calls = [CALL % (vm, before, "CreateTags", 1, TAGGING % (vm, 1)) for vm in vms]
    bench.vmledger("trail", "import", "-", lines=calls)
    for query in (["leaks"], ["show", vms[0]]):
        seconds = median(bench.vmledger("trail", *query, "--known-at", before).seconds for _ in range(bench.runs))
        row(f"`{query[0]} --known-at` on it, against its import", seconds, import_seconds, "s")


def growth(bench: Bench) -> None:
    small, large = trail(bench, 1_000_000, 0.05), trail(bench, 10_000_000, 0.05)
    few = [load(bench, small) for _ in range(bench.runs)]
    many = load(bench, large)
    row("Import of 10M records, against 1M: time", many.seconds, median(cost.seconds for cost in few), "s")
    row("The same: memory", many.peak_mib, median(cost.peak_mib for cost in few), "MiB")
    check(bench, large)
