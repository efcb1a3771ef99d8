import pytest
from browser import view
from commands import hiforest, records, summary_of

from hiforest.flows.simulation import write_example_log

LABEL = ("--label", "flow_label")


@pytest.fixture(scope="module")
def flows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flows")
    write_example_log(folder / "conn.log", 2000, attack_share=0.03)
    assert hiforest("flows", folder / "conn.log", "-o", folder / "flows.csv") == 0
    return folder / "flows.csv"


@pytest.fixture(scope="module")
def attacks(flows):
    return sum(row["flow_label"] != "normal" for row in records(flows))


def test_measures_every_row_by_kind_and_by_group(flows, attacks, capsys):
    summary = summary_of(capsys, "evaluate", flows, *LABEL, "--by", "service")
    assert (summary["overall"]["rows"], summary["overall"]["anomalies"]) == (2000, attacks)
    assert summary["overall"]["roc_auc"] > 0.6
    assert {kind["name"]: kind["recall"] for kind in summary["kinds"]}["exfiltration"] > 0.9
    assert summary["overall"]["false_alarm_rate"] <= 0.01
    assert sum(kind["anomalies"] for kind in summary["kinds"]) == attacks
    assert {group["name"] for group in summary["groups"]} == {"dns", "http", "ssl", "ssh", "smtp", "unknown"}


def test_labels_that_are_not_learnt_cannot_move_the_result(flows, tmp_path, capsys):
    header, *lines = flows.read_text().splitlines()
    chance = [line.rpartition(",")[0] + (",attack" if row % 7 == 0 else ",normal") for row, line in enumerate(lines)]
    (tmp_path / "chance.csv").write_text("\n".join([header, *chance]))
    for options in ((), ("--learn", 100), ("--learn", 100, "--novelty")):
        summary = summary_of(capsys, "evaluate", tmp_path / "chance.csv", *LABEL, *options)
        assert summary["overall"]["roc_auc"] == pytest.approx(0.5, abs=0.07)


def test_rows_that_trained_with_a_label_are_not_measured(flows, attacks, capsys):
    overall = summary_of(capsys, "evaluate", flows, *LABEL, "--novelty", "--learn", 10)["overall"]
    normal = 2000 - attacks
    assert (overall["anomalies"], overall["rows"]) == (attacks - 10, attacks - 10 + normal - normal // 2)


def test_a_saved_model_is_not_measured_on_the_labels_that_it_learnt(flows, attacks, tmp_path, capsys):
    half, model = tmp_path / "half.csv", tmp_path / "model"
    half.write_text("".join(flows.read_text().splitlines(keepends=True)[:1001]))
    assert hiforest("fit", half, *LABEL, "-o", model) == 0
    learnt = sum(row["flow_label"] != "normal" for row in records(half))
    assert summary_of(capsys, "evaluate", flows, *LABEL, "--model", model)["overall"]["anomalies"] == attacks - learnt
    assert hiforest("evaluate", half, *LABEL, "--model", model) == 1
    assert "learnt the label of every anomaly" in capsys.readouterr().err


def test_the_report_draws_curves_and_keeps_names_as_text(flows, tmp_path):
    name = "<b>$scan$</b>"
    (tmp_path / "in.csv").write_text(flows.read_text().replace("port scan", name))
    assert hiforest("evaluate", tmp_path / "in.csv", *LABEL, "--by", "service", "--report", tmp_path / "roc.html") == 0
    seen = view((tmp_path / "roc.html").read_text(encoding="utf-8"), tmp_path)
    assert name in seen["text"]
    assert "b" not in seen["tags"]
    assert len(seen["images"]) == 3
    assert all(seen["images"])
    assert not seen["overflow"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "needs --label"),
        ((*LABEL, "--learn", 999), "--learn 999"),
        (("--label", "protocol", "--normal", "tcp,udp"), "marks no row"),
    ],
)
def test_says_what_is_wrong(flows, capsys, options, message):
    assert hiforest("evaluate", flows, *options) == 1
    assert message in capsys.readouterr().err
