"""Features of CICFlowMeter's records, whose versions spell the same columns differently."""

import pyarrow as pa
import pyarrow.compute as pc

from hiforest.flows.features import UNKNOWN_SERVICE, labels, translated
from hiforest.flows.records import Records

SIGNATURE = {"flow_duration", "flow_iat_mean"}

_IDENTITY = {
    "flow_id": ("flow_id",),
    "flow_start": ("timestamp",),
    "flow_source": ("source_ip", "src_ip"),
    "flow_destination": ("destination_ip", "dst_ip"),
}
_COUNTS = {
    "source_port": ("source_port", "src_port"),
    "destination_port": ("destination_port", "dst_port"),
    "source_bytes": ("total_length_of_fwd_packets", "total_length_of_fwd_packet", "totlen_fwd_pkts"),
    "destination_bytes": ("total_length_of_bwd_packets", "total_length_of_bwd_packet", "totlen_bwd_pkts"),
    "source_packets": ("total_fwd_packets", "total_fwd_packet", "tot_fwd_pkts"),
    "destination_packets": ("total_backward_packets", "total_bwd_packets", "tot_bwd_pkts"),
}
# Only these become features: a column that someone added may hold a row number or the answer.
_MEASURE_WORDS = {
    *("fwd", "bwd", "forward", "backward", "flow", "subflow", "packet", "pkt"),
    *("flag", "ratio", "active", "idle", "icmp"),
}
_PROTOCOLS = {"0": "ip", "1": "icmp", "2": "igmp", "6": "tcp", "17": "udp", "58": "ipv6icmp"}
_SERVICES = {
    21: "ftp", 22: "ssh", 23: "telnet", 25: "smtp", 53: "dns", 80: "http", 88: "krb", 110: "pop3",
    123: "ntp", 137: "netbios", 138: "netbios", 139: "netbios", 143: "imap", 389: "ldap", 443: "ssl",
    445: "smb", 3389: "rdp", 8080: "http",
}  # fmt: skip


def cicflowmeter_features(records: Records) -> dict[str, pa.Array]:
    identity, counts = _present(records, _IDENTITY), _present(records, _COUNTS)
    features = {name: records.required(field) for name, field in identity.items()}
    numbers = {name: records.counts(field) for name, field in counts.items()}
    # The meter often takes a server's reply for the first packet, so either port may name the service.
    services = [translated(numbers[port], _SERVICES) for port in ("destination_port", "source_port") if port in numbers]
    if services:
        features["service"] = pc.coalesce(*services, UNKNOWN_SERVICE)
    if records.has("protocol"):
        typed = pc.replace_substring_regex(records.column("protocol"), r"[.,]0+$", "")
        features["protocol"] = pc.coalesce(translated(typed, _PROTOCOLS), pc.utf8_lower(typed))
    features["duration"] = pc.divide(records.numbers("flow_duration"), 1e6)
    features |= numbers

    taken = {*identity.values(), *counts.values(), "flow_duration"}
    for field in records.cells.column_names:
        if field not in taken and _MEASURE_WORDS.intersection(field.split("_")):
            # A flow of no duration has rates of 'Infinity' and 'NaN': unknown, not extreme.
            measures = records.numbers(field)
            features[field] = pc.if_else(pc.is_finite(measures), measures, None)
    if records.has("label"):
        # Most copies of CIC-IDS2017 have a garbled dash in these names.
        typed = pc.replace_substring_regex(records.column("label"), r"^Web Attack [^ -~]\S* ", "Web Attack - ")
        features["flow_label"] = labels(typed)
    return features


def _present(records: Records, spellings: dict[str, tuple[str, ...]]) -> dict[str, str]:
    return {name: field for name, fields in spellings.items() for field in fields if records.has(field)}
