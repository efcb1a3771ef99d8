import csv
from base64 import b64encode

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hiforest.flows.iscx_xml import xml_records
from hiforest.flows.reading import read_flows

FLOW = {
    "appName": "HTTPWeb", "totalSourceBytes": 384, "totalDestinationBytes": 2000,
    "totalDestinationPackets": 4, "totalSourcePackets": 6,
    "sourcePayloadAsBase64": b64encode(bytes([0, 25, 26, 255])).decode(), "sourcePayloadAsUTF": 'a,"b"\nc',
    "destinationPayloadAsBase64": "", "direction": "L2R",
    "sourceTCPFlagsDescription": "F,S,P,A,Illegal7", "destinationTCPFlagsDescription": "N/A",
    "source": "192.0.2.1", "protocolName": "tcp_ip", "sourcePort": 4435,
    "destination": "198.51.100.1", "destinationPort": 80,
    "startDateTime": "2010-06-13T23:57:00", "stopDateTime": "2010-06-14T00:11:00", "Tag": "Normal",
}  # fmt: skip
FLAGS = ("fin", "syn", "rst", "psh", "ack", "urg")


def xml(flows, prolog=""):
    fields = ("".join(f"<{name}>{value}</{name}>" for name, value in flow.items()) for flow in flows)
    body = "".join(f"<TestbedMonJun14Flows>{text.replace(chr(10), ' ')}</TestbedMonJun14Flows>\n" for text in fields)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{prolog}<dataroot>\n{body}</dataroot>\n'


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "flows.xml").write_text(content)
        return read_flows(tmp_path / "flows.xml")

    return read


def test_the_papers_features(read):
    flow, attack = read(xml([FLOW, dict(reversed(FLOW.items())) | {"Tag": "Attack"}])).to_pylist()
    expected = {
        "flow_source": "192.0.2.1", "flow_start": "2010-06-13T23:57:00", "flow_label": "normal",
        "service": "HTTPWeb", "protocol": "tcp", "direction": "L2R", "source_port": 4435,
        "destination_port": 80, "duration": 840, "source_bytes": 384, "destination_bytes": 2000,
        "source_packets": 6, "destination_packets": 4,
    }  # fmt: skip
    assert flow.items() >= expected.items()
    assert [flow[f"source_{flag}"] for flag in FLAGS] == [1, 1, 0, 1, 1, 0]
    assert [flow[f"destination_{flag}"] for flag in FLAGS] == [0] * 6
    assert [flow[f"source_payload_{place}"] for place in range(10)] == [0.5, 0.25, *[0] * 7, 0.25]
    assert [flow[f"destination_payload_{place}"] for place in range(10)] == [0] * 10
    assert attack == flow | {"flow_label": "Attack"}


@settings(
    deadline=None,
    derandomize=True,
    max_examples=30,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(payload=st.binary(min_size=3), cut=st.integers(2, 60))
def test_a_payload_that_is_cut_short_counts_its_whole_bytes(read, payload, cut):
    (flow,) = read(xml([FLOW | {"sourcePayloadAsBase64": b64encode(payload).decode()[:cut]}])).to_pylist()
    whole = list(payload[: cut * 6 // 8])
    expected = np.histogram(whole, bins=10, range=(0, 256))[0] / len(whole)
    np.testing.assert_allclose([flow[f"source_payload_{place}"] for place in range(10)], expected, atol=1e-6)


def test_the_csv_edition_gives_the_same_features(read, tmp_path):
    row = {
        "generated": "3/11/2014 18:21",
        **FLOW,
        "startDateTime": "6/13/2010 23:57",
        "stopDateTime": "6/14/2010 0:11",
    }
    row["Label"] = row.pop("Tag")
    with (tmp_path / "flows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([row, row.values(), row.values()])
    flows = read_flows(tmp_path / "flows.csv")
    assert flows.drop_columns("flow_start").equals(read(xml([FLOW, FLOW])).drop_columns("flow_start"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (xml([FLOW, FLOW | {"sourcePort": "http"}]), "line 4: sourceport 'http' is not a whole number"),
        (xml([FLOW, FLOW | {"stopDateTime": "soon"}]), "line 4: stopdatetime 'soon' is not a"),
        (xml([FLOW, FLOW | {"sourcePayloadAsBase64": "a b?"}]), "line 4: .* is not Base64"),
        (xml([FLOW, {"title": "something else"}]), "line 4: protocolname is missing"),
        (xml([FLOW, FLOW])[:-200], "line 4: broken XML"),
        (xml([FLOW | {"appName": "&b;"}], '<!DOCTYPE d [<!ENTITY a "x"><!ENTITY b "&a;&a;">]>'), "entities"),
        (xml([FLOW | {"appName": "&a;"}], '<!DOCTYPE d [<!ENTITY a SYSTEM "flows.xml">]>'), "entities"),
    ],
)
def test_a_broken_flow_is_named_by_its_line(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_flow_is_passed_on_before_the_next_is_read():
    lines = iter(xml([FLOW] * 3).encode().splitlines(keepends=True))
    assert next(xml_records(lines, "utf-8")).cells.num_rows == 1
    assert len(list(lines)) == 3
