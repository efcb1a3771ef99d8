import pytest

from hiforest.flows.reading import read_flows

HEADERS = {
    "2017": "\ufeffFlow ID, Source IP, Source Port, Destination IP, Destination Port, Protocol, Timestamp,"
    " Flow Duration, Total Fwd Packets, Total Backward Packets,Total Length of Fwd Packets,"
    " Total Length of Bwd Packets,Flow Bytes/s, Flow IAT Mean, Fwd Header Length,"
    " Fwd Header Length,id, Label",
    "2018": "Flow ID,Src IP,Src Port,Dst IP,Dst Port,Protocol,Timestamp,Flow Duration,Tot Fwd Pkts,"
    "Tot Bwd Pkts,TotLen Fwd Pkts,TotLen Bwd Pkts,Flow Bytes/s,Flow IAT Mean,Fwd Header Length,"
    "Attempted Category,id,Label",
}
REPLY = "a-b,198.51.100.1,443,192.0.2.1,50000,6,7/7/2017 3:30,2500000,2,1,640.0,12,260.8,3,40,40,1,BENIGN"
INSTANT = "c-d,192.0.2.1,50001,198.51.100.1,999,17,7/7/2017 3:31,0,2,0,12,0,Infinity,NaN,16,16,2,DDoS"


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        (tmp_path / "flows.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return read_flows(tmp_path / "flows.csv", window=2)

    return read


@pytest.mark.parametrize("version", HEADERS)
def test_features_have_the_same_names_in_every_version(read, version):
    reply, instant = read(HEADERS[version], REPLY, INSTANT).to_pylist()
    assert reply == {
        "flow_id": "a-b", "flow_start": "7/7/2017 3:30", "flow_source": "198.51.100.1",
        "flow_destination": "192.0.2.1", "service": "ssl", "protocol": "tcp", "duration": 2.5,
        "source_port": 443, "destination_port": 50000, "source_bytes": 640, "destination_bytes": 12,
        "source_packets": 2, "destination_packets": 1, "flow_bytes_s": 260.8, "flow_iat_mean": 3,
        "fwd_header_length": 40, "address_pairs": None, "same_pair_flows": None, "flow_label": "normal",
    }  # fmt: skip
    expected = {"service": "unknown", "flow_bytes_s": None, "flow_iat_mean": None, "flow_label": "DDoS"}
    assert instant.items() >= (expected | {"address_pairs": 2}).items()


def test_files_joined_with_their_headers_read_as_one(read):
    header = HEADERS["2018"]
    assert read(header, REPLY, header, INSTANT).equals(read(header, REPLY, INSTANT))


def test_a_file_saved_by_another_tool_reads_the_same(read):
    lines = [HEADERS["2018"], REPLY.replace(",6,", ",6.0,"), INSTANT]
    saved = ["Friday", "", *(line.replace(",", ";").replace("260.8", "260,8") for line in lines)]
    assert read(*saved).equals(read(HEADERS["2018"], REPLY, INSTANT))


def test_the_edition_without_addresses_has_no_window(read):
    flows = read(" Destination Port, Flow Duration, Flow IAT Mean, Label", "22,5,1,No Label")
    assert flows.to_pylist() == [
        {"service": "ssh", "duration": 5e-6, "destination_port": 22, "flow_iat_mean": 1, "flow_label": None}
    ]


@pytest.mark.parametrize("dash", ["\u2013", "\ufffd", "\xef\xbf\xbd"])
def test_the_garbled_dash_of_web_attacks_is_mended(read, dash):
    flows = read(HEADERS["2018"], INSTANT.replace("DDoS", f"Web Attack {dash} XSS"))
    assert flows["flow_label"].to_pylist() == ["Web Attack - XSS"]


def test_a_broken_record_is_named(read):
    with pytest.raises(ValueError, match="line 3: flow_bytes_s 'fast' is not a number"):
        read(HEADERS["2017"], REPLY, INSTANT.replace("Infinity", "fast"))


def test_another_table_is_refused(read):
    with pytest.raises(ValueError, match="not a flow log"):
        read("height,weight", "1,2")
