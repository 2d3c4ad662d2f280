"""Does the work of `vmledger import` with DuckDB alone, as a yardstick. Needs `pip install duckdb`.

Reads a CloudTrail bucket, keeps the de-duplicated VM lifecycle records in an on-disk database, and derives a table of VMs.
Prints one JSON line. `seconds` runs from opening the database until it is committed and closed.
"""

import argparse
import hashlib
import json
import resource
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import duckdb

# Chosen by measurement:
# - A trail file is one line, and the CSV reader is the quickest way to unzip it. read_json with explicit columns is slower,
#   and read_text does not unzip. Cutting the text into records without parsing it gains nothing.
# - A pattern drops most records before any field is extracted. The fields of the rest are extracted in one pass.
# - Deleting duplicates afterwards is cheaper than DISTINCT ON, which holds every raw record in its hash table.
# - zstd and small row groups beat the default storage in time, memory and size.
SETUP = """
ATTACH 'ledger.duckdb' AS ledger (STORAGE_VERSION 'latest', ROW_GROUP_SIZE 8192);
USE ledger;
SET preserve_insertion_order = false;
SET enable_progress_bar = false;
BEGIN;
CREATE TABLE records (
    event_id VARCHAR, event_time TIMESTAMP, event_name VARCHAR, error_code VARCHAR, principal VARCHAR,
    instance_ids VARCHAR[], raw VARCHAR USING COMPRESSION zstd
);
"""
LOAD = """
INSERT INTO records
WITH split AS (
    SELECT unnest(json_extract(line, '$.Records[*]')) AS raw
    FROM read_csv($files, columns = {line: 'VARCHAR'}, header = false, auto_detect = false, delim = '', quote = '', escape = '',
                  max_line_size = 32000000, buffer_size = 33554432)
), parsed AS (
    SELECT raw, json_extract_string(raw, ['$.eventID', '$.eventTime', '$.eventName', '$.errorCode', '$.userIdentity.arn',
                                          '$.responseElements.instancesSet.items', '$.eventSource']) AS field
    FROM split
    WHERE regexp_matches(raw, '"eventName":"((Run|Terminate|Stop|Start)Instances|CreateTags)"')
)
SELECT field[1], field[2]::TIMESTAMP, field[3], field[4], field[5], json_extract_string(field[6], '$[*].instanceId'), raw
FROM parsed
WHERE field[7] = 'ec2.amazonaws.com'
"""
DERIVE = """
DELETE FROM records WHERE rowid NOT IN (SELECT min(rowid) FROM records GROUP BY event_id);
CREATE TABLE vms AS
SELECT id,
       min(event_time) FILTER (event_name = 'RunInstances') AS launched_at,
       arg_min(principal, event_time) FILTER (event_name = 'RunInstances') AS launched_by,
       min(event_time) FILTER (event_name = 'TerminateInstances') AS ended_at,
       launched_at IS NOT NULL AND ended_at IS NULL AS alive
FROM (SELECT unnest(instance_ids) AS id, event_time, event_name, principal FROM records WHERE error_code IS NULL)
GROUP BY id;
COMMIT;
CHECKPOINT;
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trail_dir", metavar="TRAIL_DIR", type=lambda text: Path(text).resolve())
    trail = parser.parse_args().trail_dir
    if not any(trail.rglob("*.json.gz")):
        parser.error(f"no .json.gz files in {trail}")

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        started = time.perf_counter()
        with duckdb.connect() as db:
            db.execute(SETUP)
            db.execute(LOAD, {"files": f"{trail}/**/*.json.gz"})
            db.execute(DERIVE)
        seconds = time.perf_counter() - started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        size = Path("ledger.duckdb").stat().st_size
        with duckdb.connect("ledger.duckdb", read_only=True) as db:
            vms = db.execute("SELECT id, alive FROM vms").fetchall()

    alive = sorted(vm for vm, is_alive in vms if is_alive)
    cost = {"seconds": round(seconds, 2), "peak_rss_mib": round(peak), "database_mb": round(size / 1e6, 1)}
    answer = {
        "vms": len(vms),
        "alive": len(alive),
        "alive_sha256": hashlib.sha256("\n".join(alive).encode()).hexdigest(),
    }
    print(json.dumps(cost | answer))


if __name__ == "__main__":
    main()
