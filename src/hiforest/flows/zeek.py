"""Features of Zeek's connection records."""

import pyarrow as pa
import pyarrow.compute as pc

from hiforest.flows.features import UNKNOWN_SERVICE, contains, labels, translated
from hiforest.flows.records import Records

SIGNATURE = {"id_orig_h", "id_resp_h", "conn_state"}

# Letters of `history`, capitals for the originator. H is a SYN with an ACK. Zeek records no PSH or URG.
_FLAG_LETTERS = {"fin": "F", "syn": "SH", "rst": "R", "ack": "AH"}
_SIDE_LETTERS = {"t": "L", "true": "L", "f": "R", "false": "R"}
_YEAR_5000 = 9.6e10


def zeek_features(records: Records) -> dict[str, pa.Array]:
    records.required("ts")
    history = records.column("history")
    features = {
        "flow_id": records.column("uid"),
        "flow_start": records.converted("ts", _times, "is not a time"),
        "flow_source": records.required("id_orig_h"),
        "flow_destination": records.required("id_resp_h"),
        "service": records.column("service").fill_null(UNKNOWN_SERVICE),
        "protocol": records.required("proto"),
        "direction": pc.binary_join_element_wise(_side(records, "orig"), _side(records, "resp"), "2"),
        "state": records.column("conn_state"),
        "source_port": records.counts("id_orig_p"),
        "destination_port": records.counts("id_resp_p"),
        # Zeek leaves the duration unset when it is zero.
        "duration": records.numbers("duration").fill_null(0.0),
    }
    for side, prefix, spell in (("source", "orig", str.upper), ("destination", "resp", str.lower)):
        features[f"{side}_bytes"] = records.counts(f"{prefix}_bytes")
        features[f"{side}_ip_bytes"] = records.counts(f"{prefix}_ip_bytes")
        features[f"{side}_packets"] = records.counts(f"{prefix}_pkts")
        for flag, letters in _FLAG_LETTERS.items():
            features[f"{side}_{flag}"] = contains(history, f"[{spell(letters)}]")
    if records.has("label"):
        features["flow_label"] = labels(records.column("label"))
    return features


def _side(records: Records, end: str) -> pa.Array:
    name = f"local_{end}"
    local = pc.ascii_lower(records.column(name).cast(pa.string()))
    letters = translated(local, _SIDE_LETTERS)
    records.refuse_any(pc.and_(local.is_valid(), letters.is_null()), name, "is not T or F")
    return letters


def _times(cells: pa.Array) -> pa.Array:
    """Zeek writes seconds since 1970 or, in JSON if told to, milliseconds or ISO 8601."""
    if pa.types.is_string(cells.type) and "T" in cells[0].as_py():
        return cells.cast(pa.timestamp("us", "UTC"))
    numbers = cells.cast(pa.float64())
    microseconds = pc.multiply(numbers, pc.if_else(pc.less(numbers, _YEAR_5000), 1e6, 1e3))
    if not pc.all(pc.less(pc.abs(microseconds), _YEAR_5000 * 1e6)).as_py():
        raise ValueError("time out of range")
    return pc.round(microseconds).cast(pa.int64()).cast(pa.timestamp("us", "UTC"))
