"""The records of a Karpenter cluster on AWS, as its sources write them."""

import json
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from measure import Bench, Cost

Record = dict[str, Any]
ACCOUNT, REGION, CLUSTER = "011122223333", "us-west-2", "shop"
START, MINUTE, HOUR, DAY = 1_735_689_600, 60, 3600, 86_400


def stamp(second: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))


def instance_id(number: int) -> str:
    """Real ids are in no order."""
    return f"i-0{number * 0x9E3779B97F4A7C15 % 2**64:016x}"


def kubernetes_object(api_version: str, kind: str, name: str, created_at: float, **rest: object) -> Record:
    metadata = {"name": name, "uid": f"{kind}-{name}", "creationTimestamp": stamp(created_at)}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **rest}


@dataclass
class Vm:
    number: int
    born: float
    pool: str = "default"
    more_tags: dict[str, str] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return instance_id(self.number)

    @property
    def address(self) -> str:
        return f"10.{self.number >> 16}.{self.number >> 8 & 255}.{self.number & 255}"

    @property
    def provider_id(self) -> str:
        return f"aws:///{REGION}a/{self.id}"

    def described(self) -> Record:
        own = {f"kubernetes.io/cluster/{CLUSTER}": "owned", "karpenter.sh/nodepool": self.pool}
        tags = own | {"karpenter.sh/nodeclaim": f"{self.pool}-{self.number}"} | self.more_tags
        return {
            "InstanceId": self.id,
            "InstanceType": "m6i.xlarge",
            "LaunchTime": stamp(self.born),
            "State": {"Name": "running"},
            "Placement": {"AvailabilityZone": f"{REGION}a"},
            "PrivateIpAddress": self.address,
            "VpcId": "vpc-1",
            "Tags": [{"Key": key, "Value": value} for key, value in tags.items()],
        }

    def call(self, name: str, at: float, **body: object) -> Record:
        caller = {"arn": f"arn:aws:sts::{ACCOUNT}:assumed-role/karpenter/{int(at) // HOUR}"}
        return {
            "eventVersion": "1.10",
            "eventID": f"{self.number}-{name}-{at}",
            "eventTime": stamp(at),
            "eventSource": "ec2.amazonaws.com",
            "eventName": name,
            "awsRegion": REGION,
            "recipientAccountId": ACCOUNT,
            "userAgent": "karpenter.sh-1.3.0",
            "userIdentity": caller,
            **body,
        }

    def launch(self) -> Record:
        return self.call("RunInstances", self.born, responseElements={"instancesSet": [self.described()]})

    def tagging(self, at: float) -> Record:
        request = {"resourcesSet": [{"resourceId": self.id}], "tagSet": [{"key": "patched", "value": stamp(at)}]}
        return self.call("CreateTags", at, requestParameters=request)

    def termination(self, at: float) -> Record:
        return self.call("TerminateInstances", at, requestParameters={"instancesSet": [{"instanceId": self.id}]})

    def claim(self) -> Record:
        name, status = f"{self.pool}-{self.number}", {"providerID": self.provider_id}
        return kubernetes_object("karpenter.sh/v1", "NodeClaim", name, self.born, status=status)

    def node(self, **spec: object) -> Record:
        status = {"conditions": [{"type": "Ready", "status": "True"}], "addresses": [{"address": self.address}]}
        spec = {"providerID": self.provider_id} | spec
        return kubernetes_object("v1", "Node", f"node-{self.number}", self.born, spec=spec, status=status)


def held(vms: Iterable[Vm]) -> list[Record]:
    return [record for vm in vms for record in (vm.claim(), vm.node())]


@dataclass
class Ledger:
    bench: Bench
    name: str

    def run(self, *arguments: object) -> Cost:
        return self.bench.vmledger(self.name, *arguments)

    def load(self, content: object, *flags: object) -> Cost:
        """The file is written first, so that only the import is timed."""
        self.bench.scratch.mkdir(parents=True, exist_ok=True)
        file = self.bench.scratch / "input.json"
        file.write_text(json.dumps(content))
        return self.run("import", file, *flags)

    def trail(self, records: Iterable[Record]) -> Cost:
        return self.load({"Records": list(records)})

    def list_vms(self, at: float, vms: Iterable[Vm]) -> Cost:
        listing = {"Reservations": [{"OwnerId": ACCOUNT, "Instances": [vm.described() for vm in vms]}]}
        return self.load(listing, "--complete", "--observed-at", stamp(at))

    def list_cluster(self, at: float, objects: list[Record]) -> Cost:
        flags = ["--complete", "--cluster", CLUSTER, "--kinds", "nodes,nodeclaims,pods", "--observed-at", stamp(at)]
        return self.load({"apiVersion": "v1", "kind": "List", "items": objects}, *flags)

    def expect(self, kind: str, count: int) -> None:
        found = len(self.run("leaks", "--all", "--kind", kind).answer["items"])
        if found != count:
            raise SystemExit(f"the ledger {self.name} has {found} findings of the kind {kind}, and not {count}")

    def megabytes(self) -> float:
        return self.bench.size(self.name) / 1e6
