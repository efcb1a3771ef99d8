"""Made-up traffic of a small office, for the tutorial and the tests.

Addresses come from the ranges that RFC 5737 keeps for documentation.
"""

import os
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hiforest.atomic import replacing

_START = 1_767_258_000.0  # 2026-01-01 09:00 UTC
_OFFICE, _INTERNET, _ATTACKERS = "192.0.2.", "198.51.100.", "203.0.113."


class _Traffic(NamedTuple):
    label: str
    share: float
    service: str
    protocol: str
    port: int | None  # None: any low port
    state: str
    history: str
    seconds: float  # medians of log-normal laws
    sent: float
    received: float
    spread: float
    inbound: bool = False


_NORMAL = (
    _Traffic("normal", 0.30, "dns", "udp", 53, "SF", "Dd", 0.02, 42, 110, 0.25),
    _Traffic("normal", 0.22, "http", "tcp", 80, "SF", "ShADadFf", 0.6, 600, 15_000, 0.6),
    _Traffic("normal", 0.03, "http", "tcp", 80, "RSTO", "ShADadR", 0.4, 500, 9_000, 0.6),
    _Traffic("normal", 0.33, "ssl", "tcp", 443, "SF", "ShADadFf", 3.0, 2_000, 40_000, 0.7),
    _Traffic("normal", 0.06, "ssh", "tcp", 22, "SF", "ShAdDaFf", 200.0, 12_000, 60_000, 0.6, True),
    _Traffic("normal", 0.06, "smtp", "tcp", 25, "SF", "ShAdDaFf", 1.5, 20_000, 450, 0.5, True),
)
_ATTACKS = (
    _Traffic("port scan", 0.3, "-", "tcp", None, "REJ", "Sr", 0.0002, 0, 0, 0.2, True),
    _Traffic("password guessing", 0.3, "ssh", "tcp", 22, "SF", "ShAdDaFf", 4.0, 1_300, 2_100, 0.1, True),
    # As large as an ordinary web request, so that only a model of DNS alone finds it odd.
    _Traffic("dns tunnel", 0.25, "dns", "udp", 53, "SF", "Dd", 0.1, 240, 300, 0.2),
    _Traffic("exfiltration", 0.15, "ssl", "tcp", 443, "SF", "ShADadFf", 40.0, 4_000_000, 6_000, 0.5),
)


def write_example_log(
    path: str | os.PathLike[str], n_flows: int = 10_000, attack_share: float = 0.0, seed: int = 0
) -> None:
    """Write made-up traffic as a Zeek conn.log, with an extra field `label` that names each attack."""
    if n_flows < 1 or not 0 <= attack_share <= 1:
        raise ValueError("n_flows must be at least 1, and attack_share between 0 and 1")
    log = _connections(n_flows, attack_share, np.random.default_rng(seed))
    header = "#separator \\x09\n#path\tconn\n#fields\t" + "\t".join(log.column_names) + "\n"
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write(header.encode())
        pyarrow.csv.write_csv(log, file, options)


def _connections(count: int, attack_share: float, random: np.random.Generator) -> pa.Table:
    shares = [kind.share * (1 - attack_share) for kind in _NORMAL]
    shares += [kind.share * attack_share for kind in _ATTACKS]
    chosen = random.choice(len(shares), count, p=shares)
    kinds = pa.Table.from_pylist([kind._asdict() for kind in _NORMAL + _ATTACKS]).take(chosen)
    inbound, spread = kinds["inbound"].to_numpy(), kinds["spread"].to_numpy()

    def around(median: str) -> np.ndarray:
        return kinds[median].to_numpy() * random.lognormal(0, spread)

    def addresses(network: str, hosts: int) -> np.ndarray:
        return np.char.add(network, random.integers(1, hosts + 1, count).astype("U3"))

    inside = addresses(_OFFICE, 20)
    outside = np.where(chosen < len(_NORMAL), addresses(_INTERNET, 12), addresses(_ATTACKERS, 2))
    sent, received = around("sent").astype(np.int64), around("received").astype(np.int64)
    tcp = kinds["protocol"].to_numpy() == "tcp"
    overhead = np.where(tcp & (sent > 0), 4 + (sent + received) // 5_000, 0)
    packets_out, packets_in = (1 + size // 1_400 + overhead for size in (sent, received))
    header_bytes = np.where(tcp, 52, 28)
    return pa.table(
        {
            "ts": np.round(_START + np.cumsum(random.exponential(0.2, count)), 6),
            "uid": np.char.mod("C%015x", random.integers(0, 1 << 60, count)),
            "id.orig_h": np.where(inbound, outside, inside),
            "id.orig_p": random.integers(49_152, 65_536, count),
            "id.resp_h": np.where(inbound, inside, outside),
            "id.resp_p": pc.coalesce(kinds["port"], random.integers(1, 1_024, count)),
            "proto": kinds["protocol"],
            "service": kinds["service"],
            "duration": np.round(around("seconds"), 6),
            "orig_bytes": sent,
            "resp_bytes": received,
            "conn_state": kinds["state"],
            "local_orig": np.where(inbound, "F", "T"),
            "local_resp": np.where(inbound, "T", "F"),
            "missed_bytes": np.zeros(count, np.int64),
            "history": kinds["history"],
            "orig_pkts": packets_out,
            "orig_ip_bytes": sent + header_bytes * packets_out,
            "resp_pkts": packets_in,
            "resp_ip_bytes": received + header_bytes * packets_in,
            "tunnel_parents": np.full(count, "-"),
            "label": kinds["label"],
        }
    )
