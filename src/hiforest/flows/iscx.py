"""Features of ISCX 2012 labelled flows: those of the Hybrid Isolation Forest paper."""

import binascii

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hiforest.flows.features import SIDES, UNKNOWN_SERVICE, contains, labels
from hiforest.flows.records import Records, without_new_nulls
from hiforest.tables.dates import DAY_FIRST, MONTH_FIRST, parse_dates

SIGNATURE = {"totalsourcebytes", "totaldestinationbytes", "protocolname"}
_SIDE_FIELDS = (
    "{}",
    "{}port",
    "total{}bytes",
    "total{}packets",
    "{}tcpflagsdescription",
    "{}payloadasbase64",
)
FIELDS = (
    *(field.format(side) for field in _SIDE_FIELDS for side in SIDES),
    *("appname", "protocolname", "direction", "startdatetime", "stopdatetime", "tag"),
)

PAYLOAD_BINS = 10
_BIN_OF_BYTE = bytes(value * PAYLOAD_BINS // 256 for value in range(256))
_FLAGS = ("fin", "syn", "rst", "psh", "ack", "urg")


def iscx_features(records: Records) -> dict[str, pa.Array]:
    protocol = pc.utf8_lower(records.required("protocolname"))
    features = {
        "flow_start": records.required("startdatetime"),
        "flow_source": records.required("source"),
        "flow_destination": records.required("destination"),
        "service": records.column("appname").fill_null(UNKNOWN_SERVICE),
        "protocol": pc.replace_substring(protocol, "_ip", ""),
        "direction": pc.utf8_upper(records.column("direction")),
        "source_port": records.counts("sourceport"),
        "destination_port": records.counts("destinationport"),
        "duration": _durations(records),
    }
    for side in SIDES:
        features[f"{side}_bytes"] = records.counts(f"total{side}bytes")
        features[f"{side}_packets"] = records.counts(f"total{side}packets")
        described = records.column(f"{side}tcpflagsdescription")
        for flag in _FLAGS:
            # Whole words only: the A of "N/A" is no ACK.
            features[f"{side}_{flag}"] = contains(described, rf"(?i)(^|[,; ]){flag[0]}($|[,; ])")
        for place, shares in enumerate(_histograms(records, f"{side}payloadasbase64").T):
            features[f"{side}_payload_{place}"] = pa.array(shares)
    for name in ("tag", "label"):
        if records.has(name):
            features["flow_label"] = labels(records.column(name))
    return features


def _durations(records: Records) -> pa.Array:
    """In seconds. Day and month in the wrong order can only put weeks between start and stop."""
    first, second = (
        pc.subtract(_times(records, "stopdatetime", order), _times(records, "startdatetime", order)).cast(pa.int64())
        for order in (MONTH_FIRST, DAY_FIRST)
    )
    return pc.divide(
        pc.if_else(pc.less_equal(pc.abs(first), pc.abs(second)), first, second).cast(pa.float64(), safe=False),
        1e6,
    )


def _times(records: Records, name: str, order: str) -> pa.Array:
    return records.converted(name, lambda text: without_new_nulls(parse_dates(text, order), text), "is not a time")


def _histograms(records: Records, name: str) -> np.ndarray:
    """The share of each payload's bytes in each tenth of 0 to 255; zeros for an empty payload."""
    encoded = pc.replace_substring_regex(records.column(name).fill_null(""), r"\s+", "")
    records.refuse_any(pc.match_substring_regex(encoded, "[^A-Za-z0-9+/=]"), name, "is not Base64")
    payloads = [_decoded(text) for text in encoded.to_pylist()]
    sizes = np.array([len(payload) for payload in payloads])
    bins = np.frombuffer(b"".join(payloads).translate(_BIN_OF_BYTE), np.uint8)
    cells = np.repeat(np.arange(len(payloads)) * PAYLOAD_BINS, sizes) + bins
    counts = np.bincount(cells, minlength=len(payloads) * PAYLOAD_BINS).reshape(-1, PAYLOAD_BINS)
    return np.round(counts / np.maximum(sizes, 1)[:, None], 6)


def _decoded(text: str) -> bytes:
    """A payload may be cut short at any character, and padding may stand inside it."""
    pieces = (piece[:-1] if len(piece) % 4 == 1 else piece for piece in text.split("="))
    return b"".join(binascii.a2b_base64(piece + "==") for piece in pieces if piece)
