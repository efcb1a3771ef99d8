import gzip
import json
from datetime import UTC, datetime

import pyarrow as pa
import pytest

from hiforest.flows.reading import read_flows
from hiforest.flows.simulation import write_example_log
from hiforest.flows.zeek_log import tsv_records

WEB = {
    "ts": 1767258000.25, "uid": "Cweb", "id.orig_h": "192.0.2.1", "id.orig_p": 50000,
    "id.resp_h": "2001:db8::1", "id.resp_p": 80, "proto": "tcp", "service": "http", "duration": 1.5,
    "orig_bytes": 600, "resp_bytes": 9000, "conn_state": "RSTO", "local_orig": True, "local_resp": False,
    "missed_bytes": 0, "history": "ShADdfR", "orig_pkts": 7, "orig_ip_bytes": 964, "resp_pkts": 9,
    "resp_ip_bytes": 9468, "tunnel_parents": None,
}  # fmt: skip
UNSET = ("service", "duration", "orig_bytes", "resp_bytes", "local_orig", "local_resp", "history")
PROBE = WEB | dict.fromkeys(UNSET) | {"uid": "Cprobe", "conn_state": "OTH"}


def tsv(records, header=True):
    spelled = {None: "-", True: "T", False: "F"}
    lines = ["#separator \\x09", "#unset_field\t-", "\t".join(["#fields", *records[0]])] if header else []
    for record in records:
        lines.append("\t".join(spelled[v] if isinstance(v, bool | None) else str(v) for v in record.values()))
    return "\n".join(lines) + "\n"


def json_lines(records):
    return "".join(json.dumps({k: v for k, v in record.items() if v is not None}) + "\n" for record in records)


@pytest.fixture
def read(tmp_path):
    def read(content, name="conn.log"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_flows(tmp_path / name, window=2)

    return read


def test_features_of_a_connection(read):
    web, probe = read(tsv([WEB, PROBE])).to_pylist()
    assert web == {
        "flow_id": "Cweb", "flow_start": datetime(2026, 1, 1, 9, 0, 0, 250_000, UTC),
        "flow_source": "192.0.2.1", "flow_destination": "2001:db8::1",
        "service": "http", "protocol": "tcp", "direction": "L2R", "state": "RSTO",
        "source_port": 50000, "destination_port": 80, "duration": 1.5,
        "source_bytes": 600, "source_ip_bytes": 964, "source_packets": 7,
        "source_fin": 0, "source_syn": 1, "source_rst": 1, "source_ack": 1,
        "destination_bytes": 9000, "destination_ip_bytes": 9468, "destination_packets": 9,
        "destination_fin": 1, "destination_syn": 1, "destination_rst": 0, "destination_ack": 1,
        "address_pairs": None, "same_pair_flows": None,
    }  # fmt: skip
    expected = {"service": "unknown", "duration": 0, "source_bytes": None, "direction": None, "source_syn": 0}
    assert probe.items() >= (expected | {"address_pairs": 1, "same_pair_flows": 2}).items()


def changed(**fields):
    return [WEB | fields, PROBE | fields]


SAME_LOG = {
    "json": json_lines([WEB, PROBE]),
    "json with iso times": json_lines(changed(ts="2026-01-01T09:00:00.250000Z")),
    "json with milliseconds": json_lines(changed(ts=1767258000250)),
    "json from a log shipper": json_lines([WEB, PROBE]).replace('"id.', '"id_'),
    "no header": tsv([WEB, PROBE], header=False),
    "no header, later fields": tsv(changed(ip_proto=6), header=False),
    "plain header": tsv([WEB, PROBE]).partition("#fields\t")[2],
    "rotated, with other fields": tsv([WEB]) + "#close\tnow\n" + tsv([dict(reversed(PROBE.items()))]),
    "windows": "\ufeff" + tsv([WEB, PROBE]).replace("\n", "\r\n\r\n"),
    "spaces at line ends": tsv([WEB, PROBE]).replace("\n", " \n"),
    "no last line end": tsv([WEB, PROBE]).rstrip(),
    "another separator": tsv([WEB, PROBE]).replace("\t", "|").replace("x09", "x7c"),
}


@pytest.mark.parametrize("form", SAME_LOG)
def test_every_form_of_a_log_gives_the_same_features(read, form):
    assert read(SAME_LOG[form]).equals(read(tsv([WEB, PROBE])))


def test_reads_an_archived_log(read):
    assert read(gzip.compress(tsv([WEB]).encode()), "conn.09:00.log.gz").equals(read(tsv([WEB])))


def test_reads_the_older_layout_without_its_header(read):
    old = [{name: value for name, value in WEB.items() if name != "local_resp"}]
    assert read(tsv(old, header=False)).equals(read(tsv(old)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (tsv([WEB, WEB | {"orig_pkts": "many"}, WEB]), "line 5: orig_pkts 'many' is not a whole number"),
        (tsv([WEB, WEB | {"id.resp_h": None}]), "line 5: id_resp_h is missing"),
        (tsv([WEB, WEB | {"ts": 1e300}]), "line 5: ts .* is not a time"),
        (tsv([WEB, WEB | {"local_orig": "x"}]), "line 5: local_orig 'x' is not T or F"),
        (tsv([WEB]) + "\n1767258000\tCcut\n" + tsv([WEB]), "line 6: broken record .*21 columns, got 2"),
        (tsv([WEB, PROBE]).encode().replace(b"probe", b"\xff"), "line 5 is not UTF-8"),
        (json_lines([WEB]) + '{"ts": 1, "uid\n' + json_lines([WEB]), "line 2: broken record"),
        (json_lines([WEB, WEB, WEB | {"orig_pkts": "many"}]), "line 3: broken record .*orig_pkts"),
        (json_lines([WEB]) + json_lines([WEB, WEB]).replace("\n", "", 1), "line 2: broken record"),
        (json_lines([{"ts": 1, "query": "example.org"}]), "not a conn.log"),
        (tsv([{"ts": 1, "query": "example.org"}]), "not a conn.log"),
        ("1767258000.5\tCabc\t192.0.2.1\n", "include the header"),
        ("#separator \\x09\n", "no flows"),
        ("", "no flows|empty"),
    ],
)
def test_a_broken_log_is_named_by_its_line(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_lines_that_arrive_one_by_one_are_passed_on_one_by_one(tmp_path):
    write_example_log(tmp_path / "conn.log", 20)
    content = (tmp_path / "conn.log").read_bytes()
    (whole,) = tsv_records([content])
    single = list(tsv_records(content.splitlines(keepends=True)))
    assert [records.positions.tolist() for records in single] == [[line] for line in whole.positions]
    assert pa.concat_tables(records.cells for records in single).equals(whole.cells)
