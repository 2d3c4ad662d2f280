"""Writes a synthetic CloudTrail bucket into OUT_DIR, and the right answers into OUT_DIR.truth.json.

The same arguments give the same records. The truth has `records` (repeated deliveries included), `json_bytes` (unzipped),
`vms`, `alive` (launched, with no accepted terminate) and `alive_sha256` (of the sorted ids joined by newlines).
"""

import argparse
import base64
import gzip
import hashlib
import json
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from random import Random

ACCOUNTS = ["011122223333", "222233334444", "444455556666", "777788889999"]
REGIONS = ["us-east-1", "us-west-2", "eu-west-1"]
START, SPAN = 1_735_689_600, 30 * 86_400  # from 2025-01-01
TEAMS = ["payments", "search", "builds", "media", "data", "edge", "mobile", "platform"]
AGENTS = [
    "aws-sdk-go/1.55.5 (go1.22.7; linux; amd64)",
    "aws-sdk-go-v2/1.32.4 os/linux lang/go#1.23.2 md/GOOS#linux md/GOARCH#arm64",
    "Boto3/1.35.60 md/Botocore#1.35.60 ua/2.0 os/linux#6.1.112 md/arch#x86_64 lang/python#3.12.7 cfg/retry-mode#standard",
    "aws-sdk-java/2.29.9 Linux/6.1.112 OpenJDK_64-Bit_Server_VM/21.0.5 Java/21.0.5 io/sync http/Apache",
]
STATES = {"pending": 0, "running": 16, "shutting-down": 32, "stopping": 64, "stopped": 80}

# Templates. Line breaks are dropped, and a name that the caller does not give is drawn from RANDOM, once per record.
RECORD = """{"eventVersion":"1.10","userIdentity":%(identity)s,"eventTime":"%(time)s","eventSource":"%(service)s.amazonaws.com",
"eventName":"%(name)s","awsRegion":"%(region)s","sourceIPAddress":"%(address)s","userAgent":"%(agent)s",%(body)s,
"requestID":"%(request)s","eventID":"%(uuid)s","readOnly":%(read_only)s,"eventType":"AwsApiCall","managementEvent":%(managed)s,
"recipientAccountId":"%(account)s","eventCategory":"%(category)s","tlsDetails":{"tlsVersion":"TLSv1.3",
"cipherSuite":"TLS_AES_128_GCM_SHA256","clientProvidedHostHeader":"%(service)s.%(region)s.amazonaws.com"}}"""
IDENTITY = """{"type":"AssumedRole","principalId":"EXAMPLEROLE%(role_id)s:%(session)s",
"arn":"arn:aws:sts::%(account)s:assumed-role/%(role)s/%(session)s","accountId":"%(account)s","accessKeyId":"EXAMPLEKEY%(key)s",
"sessionContext":{"sessionIssuer":{"type":"Role","principalId":"EXAMPLEROLE%(role_id)s",
"arn":"arn:aws:iam::%(account)s:role/%(role)s","accountId":"%(account)s","userName":"%(role)s"},
"attributes":{"creationDate":"%(time)s","mfaAuthenticated":"false"}}}"""
LAUNCH = """"requestParameters":{"instancesSet":{"items":[{"imageId":"ami-%(net)s","minCount":%(count)d,"maxCount":%(count)d}]},
"userData":"<sensitiveDataRemoved>","instanceType":"%(type)s","blockDeviceMapping":{"items":[{"deviceName":"/dev/xvda",
"ebs":{"volumeSize":120,"deleteOnTermination":true,"volumeType":"gp3","encrypted":true}}]},"monitoring":{"enabled":false},
"disableApiTermination":false,"clientToken":"%(client_token)s","iamInstanceProfile":{"name":"%(team)s-node"},
"networkInterfaceSet":{"items":[{"deviceIndex":0,"subnetId":"subnet-%(net)s","groupSet":{"items":[{"groupId":"sg-%(net)s"}]}}]},
"tagSpecificationSet":{"items":[{"resourceType":"instance","tags":[%(tags)s]},{"resourceType":"volume","tags":[%(tags)s]}]}}"""
LAUNCHED = """,
"responseElements":{"requestId":"%(request)s","reservationId":"r-%(id)s","ownerId":"%(account)s","groupSet":{},
"instancesSet":{"items":[%(items)s]}}"""
INSTANCE = """{"instanceId":"%(vm)s","imageId":"ami-%(net)s","instanceState":{"code":0,"name":"pending"},
"privateDnsName":"%(dns)s","amiLaunchIndex":%(index)d,"productCodes":{},"instanceType":"%(type)s","launchTime":%(ms)d,
"placement":{"availabilityZone":"%(region)s%(zone)s","tenancy":"default"},"monitoring":{"state":"disabled"},
"subnetId":"subnet-%(net)s","vpcId":"vpc-%(net)s","privateIpAddress":"%(ip)s","stateReason":{"code":"pending","message":"pending"},
"architecture":"x86_64","rootDeviceType":"ebs","rootDeviceName":"/dev/xvda","blockDeviceMapping":{},"virtualizationType":"hvm",
"hypervisor":"xen","clientToken":"%(client_token)s","tagSet":{"items":[%(tags)s]},
"groupSet":{"items":[{"groupId":"sg-%(net)s","groupName":"%(team)s-node"}]},"sourceDestCheck":true,
"networkInterfaceSet":{"items":[{"networkInterfaceId":"eni-%(eni)s","subnetId":"subnet-%(net)s","vpcId":"vpc-%(net)s",
"ownerId":"%(account)s","status":"in-use","macAddress":"%(mac)s","privateIpAddress":"%(ip)s","privateDnsName":"%(dns)s",
"sourceDestCheck":true,"interfaceType":"interface","groupSet":{"items":[{"groupId":"sg-%(net)s","groupName":"%(team)s-node"}]},
"attachment":{"attachmentId":"eni-attach-%(attachment)s","deviceIndex":0,"status":"attaching","attachTime":%(ms)d,
"deleteOnTermination":true},"privateIpAddressesSet":{"item":[{"privateIpAddress":"%(ip)s","privateDnsName":"%(dns)s",
"primary":true}]},"ipv6AddressesSet":{},"tagSet":{}}]},
"iamInstanceProfile":{"arn":"arn:aws:iam::%(account)s:instance-profile/%(team)s-node"},"ebsOptimized":true,"enaSupport":true,
"cpuOptions":{"coreCount":2,"threadsPerCore":2},"capacityReservationSpecification":{"capacityReservationPreference":"open"},
"enclaveOptions":{"enabled":false},"metadataOptions":{"state":"pending","httpTokens":"required","httpPutResponseHopLimit":2,
"httpEndpoint":"enabled"},"maintenanceOptions":{"autoRecovery":"default"},"privateDnsNameOptions":{"hostnameType":"ip-name"}}"""
FAILED = """,
"errorCode":"%(error)s","errorMessage":"The request was not carried out (%(error)s).","responseElements":null"""
TAGGED = """"requestParameters":{"resourcesSet":{"items":[{"resourceId":"%(vm)s"}]},
"tagSet":{"items":[{"key":"release","value":"%(key)s"}]}},"responseElements":{"requestId":"%(request)s","_return":true}"""
CHANGE = """"requestParameters":{"instancesSet":{"items":[{"instanceId":"%(vm)s"}]}}"""
CHANGED = """,
"responseElements":{"requestId":"%(request)s","instancesSet":{"items":[{"instanceId":"%(vm)s",
"currentState":{"code":%(new_code)d,"name":"%(new)s"},"previousState":{"code":%(old_code)d,"name":"%(old)s"}}]}}"""
ASSUME = """"requestParameters":{"roleArn":"arn:aws:iam::%(account)s:role/%(team)s-node","roleSessionName":"%(vm)s"},
"responseElements":{"credentials":{"accessKeyId":"EXAMPLEKEY%(key)s","sessionToken":"EXAMPLE%(token)s","expiration":"%(time)s"}}"""
DESCRIBE = """"requestParameters":{"maxResults":1000,"filterSet":{"items":[{"name":"tag:team",
"valueSet":{"items":[{"value":"%(team)s"}]}}]}},"responseElements":null"""
STATUS = CHANGE + ',"responseElements":null'
DECRYPT = """"requestParameters":{"encryptionAlgorithm":"SYMMETRIC_DEFAULT","encryptionContext":{"aws:ebs:id":"vol-%(id)s"}},
"responseElements":null,"resources":[{"type":"AWS::KMS::Key","ARN":"arn:aws:kms:%(region)s:%(account)s:alias/%(team)s"}]"""
OBJECT = """"requestParameters":{"bucketName":"example-%(team)s-%(region)s","key":"parts/%(id)s.parquet"},"responseElements":null,
"additionalEventData":{"SignatureVersion":"SigV4","bytesTransferredOut":%(size)d,"x-amz-id-2":"%(trace)s"}"""
FOREIGN_TAGS = """"requestParameters":{"resourceName":"arn:aws:redshift:%(region)s:%(account)s:cluster:%(team)s",
"tags":[{"key":"loaded-by","value":"%(vm)s"}]},"responseElements":null"""
NOISE = [  # service, call, body; repeated by weight
    *[("sts", "AssumeRole", ASSUME)] * 10,
    *[("ec2", name, DESCRIBE) for name in ("DescribeInstances", "DescribeVolumes", "DescribeSubnets", "DescribeTags")]
    * 3,
    *[("ec2", "DescribeInstanceStatus", STATUS), ("autoscaling", "DescribeAutoScalingGroups", DESCRIBE)] * 3,
    *[("kms", "Decrypt", DECRYPT), ("s3", "GetObject", OBJECT)] * 10,
    ("s3", "PutObject", OBJECT),
    ("redshift", "CreateTags", FOREIGN_TAGS),
]
ERRORS = [*["Client.DryRunOperation"] * 2, "Client.UnauthorizedOperation", "Server.InsufficientInstanceCapacity"]


def uuid(rng: Random) -> str:
    text = rng.randbytes(16).hex()
    return f"{text[:8]}-{text[8:12]}-4{text[13:16]}-a{text[17:20]}-{text[20:]}"


def blob(size: int, rng: Random) -> str:
    return (
        base64.b64encode(rng.randbytes(size)).decode().replace("IA", "ia")
    )  # so that it never resembles an access key


RANDOM: dict[str, Callable[[Random], object]] = {
    **dict.fromkeys(["uuid", "request", "client_token"], uuid),
    **dict.fromkeys(["id", "eni", "attachment"], lambda rng: f"0{rng.getrandbits(64):016x}"),
    "key": lambda rng: f"{rng.getrandbits(40):010X}",
    "token": partial(blob, 270),
    "trace": partial(blob, 48),
    "size": lambda rng: rng.getrandbits(22),
    "mac": lambda rng: "02:" + rng.randbytes(5).hex(":"),
    "zone": lambda rng: rng.choice("abc"),
    "type": lambda rng: rng.choice(["m6i.xlarge", "c6i.xlarge", "r6i.xlarge", "t3.xlarge"]),
    "error": lambda rng: rng.choice(ERRORS),
}


class Fields(dict[str, object]):
    rng: Random

    def __missing__(self, name: str) -> object:
        self[name] = RANDOM[name](self.rng)
        return self[name]

    def fill(self, template: str, **more: object) -> str:
        self.update(more)
        return template % self


class Trail:
    """The records of one account and region, in time order."""

    def __init__(self, seed: int, account: str, region: str) -> None:
        self.rng = Random(f"{seed}/{account}/{region}")
        self.account, self.region = account, region
        self.nets = {team: f"0{self.rng.getrandbits(64):016x}" for team in TEAMS}
        self.fleet: list[tuple[str, str, str]] = []  # id, team and state of each VM that is alive
        self.launched = 0
        self.callers: dict[str, list[dict[str, object]]] = {}

    def fields(self, values: dict[str, object]) -> Fields:
        fields = Fields(values)
        fields.rng = self.rng
        return fields

    def log_in(self, duty: str, now: str) -> dict[str, object]:
        rng = self.rng
        vm, team, _ = (
            rng.choice(self.fleet) if self.fleet else (f"i-0{rng.getrandbits(64):016x}", rng.choice(TEAMS), "")
        )
        role, session = f"{team}-{duty}", vm if duty == "node" else rng.getrandbits(60)
        role_id = hashlib.sha256(f"{self.account}{role}".encode()).hexdigest()[:10].upper()
        caller: dict[str, object] = {"account": self.account, "region": self.region, "team": team, "vm": vm}
        identity = self.fields(caller).fill(IDENTITY, role=role, role_id=role_id, session=session, time=now)
        return caller | {
            "identity": identity,
            "address": f"198.51.100.{rng.randrange(1, 255)}",
            "agent": rng.choice(AGENTS),
        }

    def record(self, second: int, about_vms: bool) -> str:
        rng, now = self.rng, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))
        duty = "launcher" if about_vms else rng.choice(["node", "service"])
        callers = self.callers.setdefault(duty, [])
        if not callers or rng.random() < 0.03:
            callers[:] = [*callers[-20:], self.log_in(duty, now)]
        fields = self.fields(rng.choice(callers) | {"time": now, "ms": second * 1000})
        if not about_vms:
            service, name, template = rng.choice(NOISE)
            body = fields.fill(template)
        elif not self.fleet or rng.random() < 0.25:
            service, name, body = "ec2", "RunInstances", self.launch(fields)
        else:
            service, (name, body) = "ec2", self.change(fields)
        read_only = "true" if name.startswith(("Describe", "Get", "Decrypt", "Assume")) else "false"
        managed, category = ("false", "Data") if service == "s3" else ("true", "Management")
        return fields.fill(
            RECORD, service=service, name=name, body=body, read_only=read_only, managed=managed, category=category
        )

    def launch(self, fields: Fields) -> str:
        rng, team = self.rng, str(fields["team"])
        tags = {
            "Name": f"{team}-worker-{rng.getrandbits(20):05x}",
            "team": team,
            "env": rng.choice(["prod", "stage", "dev"]),
        }
        if rng.random() < 0.6:
            tags |= {
                f"kubernetes.io/cluster/{team}-{self.nets[team][-5:]}": "owned",
                "node-pool": f"pool-{rng.randrange(4)}",
            }
        count = rng.choice([1, 1, 1, 1, 1, 1, 2, 2, 3, 4])
        pairs = ",".join(f'{{"key":"{key}","value":"{value}"}}' for key, value in tags.items())
        request = fields.fill(LAUNCH, count=count, net=self.nets[team], tags=pairs)
        if rng.random() < 0.1:
            return request + fields.fill(FAILED)
        items = []
        for index in range(count):
            vm, ip = (
                f"i-0{rng.getrandbits(64):016x}",
                f"10.{rng.randrange(256)}.{rng.randrange(256)}.{rng.randrange(4, 255)}",
            )
            domain = "ec2.internal" if self.region == "us-east-1" else f"{self.region}.compute.internal"
            items.append(
                self.fields(fields).fill(INSTANCE, vm=vm, index=index, ip=ip, dns=f"ip-{ip.replace('.', '-')}.{domain}")
            )
            self.fleet.append((vm, team, "running"))
        self.launched += count
        return request + fields.fill(LAUNCHED, items=",".join(items))

    def change(self, fields: Fields) -> tuple[str, str]:
        rng, roll = self.rng, self.rng.random()
        index = max(0, len(self.fleet) - 1 - int(rng.expovariate(1 / 30)))  # mostly a young VM
        vm, team, old = self.fleet[index]
        fields["vm"] = vm
        if roll < 0.33:
            return "CreateTags", fields.fill(TAGGED)
        if roll < 0.34:
            return "TerminateInstances", fields.fill(CHANGE + FAILED, error="Client.OperationNotPermitted")
        if roll < 0.78:
            name, new = "TerminateInstances", "shutting-down"
            del self.fleet[index]
        else:
            name, new = ("StopInstances", "stopping") if old == "running" else ("StartInstances", "pending")
            self.fleet[index] = (vm, team, "stopped" if old == "running" else "running")
        return name, fields.fill(CHANGE + CHANGED, old=old, old_code=STATES[old], new=new, new_code=STATES[new])


def write(args: argparse.Namespace, scope: tuple[str, str], count: int) -> tuple[int, int, list[str]]:
    """Writes `count` records of one account and region. Returns their size, the number of VMs, and the ids of those alive."""
    account, region = scope
    trail = Trail(args.seed, account, region)
    rng, done, size = trail.rng, 0, 0
    previous: list[str] = []
    while done < count:
        end = min(count, done + rng.randint(200, 2000))
        records = [
            rng.choice(previous)
            if previous and rng.random() < 0.01
            else trail.record(START + SPAN * number // count, rng.random() < args.vm_share)
            for number in range(done, end)
        ]
        rng.shuffle(records)
        delivered = time.gmtime(START + SPAN * end // count + 300)
        folder = args.out_dir / "AWSLogs" / account / "CloudTrail" / region / time.strftime("%Y/%m/%d", delivered)
        name = (
            f"{account}_CloudTrail_{region}_{time.strftime('%Y%m%dT%H%MZ', delivered)}_{rng.randbytes(8).hex()}.json.gz"
        )
        text = ('{"Records":[' + ",".join(records) + "]}").encode().replace(b"\n", b"")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(gzip.compress(text, compresslevel=6, mtime=0))
        previous, done, size = records, end, size + len(text)
    return size, trail.launched, [vm for vm, _, _ in trail.fleet]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "out_dir", metavar="OUT_DIR", type=lambda text: Path(text).resolve(), help="a new or empty folder"
    )
    parser.add_argument("--records", type=int, required=True)
    parser.add_argument("--vm-share", type=float, default=0.05, help="the share of EC2 lifecycle calls (default: 0.05)")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.records < 1 or not 0 <= args.vm_share <= 1:
        parser.error("--records must be positive, and --vm-share between 0 and 1")
    if args.out_dir.is_file() or any(args.out_dir.glob("*")):
        parser.error(f"{args.out_dir} is not an empty folder")

    scopes = list(product(ACCOUNTS, REGIONS))
    counts = [len(range(first, args.records, len(scopes))) for first in range(len(scopes))]
    with ProcessPoolExecutor() as pool:
        sizes, launched, fleets = zip(*pool.map(partial(write, args), scopes, counts), strict=True)
    alive = sorted(vm for fleet in fleets for vm in fleet)
    truth = {"records": args.records, "json_bytes": sum(sizes), "vms": sum(launched), "alive": len(alive)}
    line = json.dumps(truth | {"alive_sha256": hashlib.sha256("\n".join(alive).encode()).hexdigest()})
    Path(f"{args.out_dir}.truth.json").write_text(line + "\n")
    print(line)


if __name__ == "__main__":
    main()
