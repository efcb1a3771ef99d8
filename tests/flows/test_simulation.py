from ipaddress import ip_address, ip_network

import pytest

from hiforest.flows.reading import read_flows
from hiforest.flows.simulation import write_example_log

DOCUMENTATION = [ip_network(block) for block in ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24")]


def test_traffic_has_the_asked_share_of_attacks_and_no_real_address(tmp_path):
    write_example_log(tmp_path / "conn.log", 4000, attack_share=0.1)
    flows = read_flows(tmp_path / "conn.log").to_pydict()
    assert flows["flow_label"].count("normal") == pytest.approx(3600, abs=80)
    assert len(set(flows["flow_label"])) == 5
    for address in {*flows["flow_source"], *flows["flow_destination"]}:
        assert any(ip_address(address) in block for block in DOCUMENTATION)


def test_a_seed_gives_one_log(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        write_example_log(tmp_path / name, 50, seed=seed)
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text() != (tmp_path / "c").read_text()
