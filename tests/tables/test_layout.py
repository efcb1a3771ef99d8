import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_files import all_rows, read, written

CLEAN = "city,amount,count\nOslo,1234.5,3\nRome,-2.25,7\nOslo,8.5,4\nRome,0.5,3\n"
HEADER, BODY = CLEAN.split("\n", 1)
VALUES = {"city": ["Oslo", "Rome"] * 2, "amount": [1234.5, -2.25, 8.5, 0.5], "count": [3, 7, 4, 3]}

SPELLINGS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "padding": CLEAN.replace(",", " , "),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "spaces before quotes": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "title": "Sales, 2024\n\n" + CLEAN,
    "padded title": "Sales,,\n,,\n" + CLEAN,
    "title with a quote": 'Sales of 5" disks\n' + CLEAN,
    "export details": "Exported,2024-01-31,\nBy,Ann,\n" + CLEAN,
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "groups above the names": "Where,Figures,\n" + CLEAN,
    "units below the names": f"{HEADER}\n,EUR,pieces\n{BODY}",
    "empty rows": CLEAN.replace("7\n", "7\n\n  \n,,\n") + ",,\n\n",
    "totals": CLEAN + "Total,1241.25,17\n",
    "totals and a footer": CLEAN + "Total,1241.25,17\n\nSource: our shops\n(4 rows)\n\x1a",
    "comments": "# by Ann, Bo, Cy\n#x\n" + CLEAN,
    "a rule under the names": f"{HEADER}\n----+----\n{BODY}",
    "spaces": "# made; by; hand\n" + CLEAN.replace(",", "  "),
    "windows files joined": "\ufeff" + CLEAN.replace("7\n", f"7\n\ufeff{HEADER}\n"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "files joined": CLEAN.replace("7\n", f"7\n{HEADER}\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the data only": HEADER + "\n" + BODY.replace("\n", ",\n"),
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_reads_as_the_clean_file(tmp_path, text):
    assert read(written(tmp_path, text)).values.to_pydict() == VALUES


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        (BODY, ("column_1", "column_2", "column_3"), 4),
        ("1.5 2.5\n  3.5   1.0\n2 7\n", ("column_1", "column_2"), 3),
        ("0,1\n1,1\n1,0\n", ("column_1", "column_2"), 3),
        ("a,NA,2\nb,1,3\na,4,1\n", ("column_1", "column_2", "column_3"), 3),
        ("red,small\nblue,big\nred,big\n", ("column_1", "column_2"), 3),
        ("colour,size\nblue,big\nred,big\n", ("colour", "size"), 2),
        (" x ,x,,x\n1,5,3,4\n6,2,7,1\n", ("x", "x.1", "column_3", "x.2"), 2),
        (",0,1\n0,0.5,0.25\n1,0.1,0.75\n", ("column_1", "0", "1"), 2),
        ("land,2019,2020\nA,5,1\nB,7,3\n", ("land", "2019", "2020"), 2),
        ("land,1/22/20,1/23/20\nA,5,1\nB,7,3\n", ("land", "1/22/20", "1/23/20"), 2),
        ("x,y\nA,5,1\nB,7,3\n", ("column_1", "x", "y"), 2),
        ("Toys,\n\ncolour,size\nblue,big\nred,big\n", ("colour", "size"), 2),
        ("brand,city,x\nShell,Oslo,2\nTotal,Paris,3\n", ("brand", "city", "x"), 2),
        ("x\n1\n2\n", ("x",), 2),
        ("brand,x\nTotal,1\nShell,2\nTotal,3\n", ("brand", "x"), 3),
        ("brand,x\nShell,2\nBP,3\nTotal,4\n", ("brand", "x"), 3),
        ("# x y\n1.5 2.5\n3.5 1\n", ("#x", "y"), 2),
        ("# a note\n#,x\n1,2.5\n2,1\n", ("#", "x"), 2),
        ("\uff11\uff0e\uff15,a\0\n2.5,b\n3,a\n", ("column_1", "column_2"), 3),
        ("#f00,2.5\n#0f0,1\nblue,3\n", ("column_1", "column_2"), 3),
        ("x,y\nerror,1\n2,3\n4,5\n6,7\n", ("x", "y"), 4),
    ],
)
def test_names_and_rows(tmp_path, text, names, rows):
    found = all_rows(written(tmp_path, text))
    assert (found.table.names, len(found.cells)) == (names, rows)


def test_what_was_skipped_is_noted(tmp_path):
    notes = all_rows(written(tmp_path, "Sales\n" + CLEAN + "\nTotal,1241,17\nAll in euros\n")).table.notes
    assert [note[:22] for note in notes] == [
        "Skipped 1 line of titl",
        "Skipped empty rows.",
        "Skipped the footer fro",
        "Skipped the totals row",
    ]


def test_options_overrule_what_is_found(tmp_path):
    assert all_rows(written(tmp_path, "\n7,3\n1,2\n5,4\n"), header_row=2).table.names == ("7", "3")
    assert len(all_rows(written(tmp_path, CLEAN), header_row=0)) == 5
    assert read(written(tmp_path, CLEAN.replace(",", ":")), separator=":").values.to_pydict() == VALUES
    assert read(written(tmp_path, "x\n1,5\n2,25\n"), separator=";").values["x"].to_pylist() == [1.5, 2.25]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "there are no rows"),
        ("\n,,\n", "there are no rows"),
        ("x\n1,5\n2,25\n", "one column with decimal commas.*--separator"),
        (CLEAN + "Oslo,1,234.5,3\n", "line 6 has 4 cell.* the table has 3"),
        ('a,"b\n1,x\n2,"y"\n3,z\n4,x\n', "line 1 opens a quote"),
        (CLEAN + "Oslo,12", "line 6 has 2 cell"),
        (CLEAN + "Osl", "line 6 has 1 cell"),
        (CLEAN + "New York\n" + BODY, "line 6 has 1 cell"),
        (CLEAN.encode("utf-16-le"), "line 1 is not UTF-8.*--encoding"),
        ("a,b,c,d\n1,2\n3,4\n5,6\n", "has 4 names but the rows have 2 cells"),
        ("Zürich,1\n".encode("cp1252"), "line 1 is not UTF-8.*--encoding"),
        (CLEAN.encode("utf-16"), "line 1 is not UTF-8.*--encoding"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(written(tmp_path, text))


PIECES = st.sampled_from(
    [
        *',,;\t "\n\n\r#=-.()\0é',
        "a",
        "NA",
        "1",
        "2.5",
        "1,234",
        "01/02/2024",
        "Total",
        "sep=",
        "{",
        "12:30",
        "$",
    ]
)


@settings(max_examples=500, derandomize=True, deadline=None)
@given(
    st.lists(PIECES, max_size=40).map("".join) | st.binary(max_size=40),
    st.sampled_from([None, None, 0, 1, 3]),
)
def test_any_bytes_are_a_table_or_a_message(tmp_path_factory, content, header_row):
    try:
        rows = read(written(tmp_path_factory.getbasetemp(), content), header_row=header_row)
        assert len(rows.values) == len(rows.cells) == len(rows)
    except ValueError as error:
        assert type(error) is ValueError
        assert "zip()" not in str(error)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(len(HEADER) + 1, len(CLEAN)), PIECES), min_size=1, max_size=3))
def test_no_line_is_dropped_without_a_word(tmp_path_factory, insertions):
    text = CLEAN
    for place, piece in insertions:
        text = text[:place] + piece + text[place:]
    try:
        rows = read(written(tmp_path_factory.getbasetemp(), text))
    except ValueError:
        return
    copied = rows.table.layout.header_text + "".join(rows.raw["text"].to_pylist())
    assert copied.rstrip("\r\n") == text.rstrip("\r\n") or any("Skipped" in note for note in rows.table.notes)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.text('ab,;\t"\né', max_size=6), st.integers(), st.floats(allow_nan=False)),
        min_size=2,
        max_size=8,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "A title\n", "A title\n\n"]),
)
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, rows, separator, newline, title):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=newline).writerows([("name", "n", "x"), *rows])
    cells = all_rows(written(tmp_path_factory.getbasetemp(), title + text.getvalue())).cells
    assert cells.to_pylist() == [{"name": name, "n": str(n), "x": str(x)} for name, n, x in rows]
