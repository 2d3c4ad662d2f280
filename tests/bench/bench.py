"""Measures vmledger. Each figure is a ratio of two things that were measured in turn, in this run."""

import argparse
import shutil
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cluster
import fleet
import imports
import queries
import shapes
from measure import Bench, ignore_own_settings

PARTS = {
    "peer": imports.against_duckdb,
    "growth": imports.growth,
    "fleet": fleet.growth,
    "polling": fleet.polling,
    "shapes": shapes.growth,
    "scale": queries.scale,
    "pages": queries.pages,
    "cluster": cluster.mode,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("binary", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("cache", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--only", action="append", choices=PARTS, help="run this part alone (repeatable)")
    parser.add_argument("--runs", type=int, default=5, help="pairs of imports, whose median counts (default: 5)")
    parser.add_argument("--vms", type=int, default=1_000_000, help="of the large ledger (default: 1000000)")
    args = parser.parse_args()

    ignore_own_settings()
    bench = Bench(args.binary.resolve(), args.cache, args.runs, args.vms)
    print("| Measure | This | Against | Ratio |\n|---|---|---|---|", flush=True)
    for part in args.only or PARTS:
        shutil.rmtree(bench.scratch, ignore_errors=True)
        # A command's peak memory is never below that of the process which starts it, and some parts grow large.
        with ProcessPoolExecutor(1) as process:
            process.submit(PARTS[part], bench).result()
    shutil.rmtree(bench.scratch, ignore_errors=True)


if __name__ == "__main__":
    main()
