"""Users' tables: however they were saved, the same result or a message that names the cause."""

import csv
import gzip
import io
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hdteach as hd
from hdteach.data.readers import files
from tests.strategies import seeds

GENES = "gene,007,P2,P3\nTP53,1.5,2.5,3.5\nMYC,-4,5e-1,6\n"
PATIENTS = "id,time,status\nP3,30,Dead\n007,10.5,Dead\nP2,0,Alive\n"
SURVIVAL = {"time": "time", "event": "status", "event_value": "Dead"}


@pytest.fixture
def read(tmp_path):
    def read(genes=GENES, patients=PATIENTS, **options):
        for name, content in [("genes.csv", genes), ("patients.csv", patients)]:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        paths = tmp_path / "genes.csv", tmp_path / "patients.csv"
        return hd.read_dataset(*paths, **SURVIVAL | options)

    return read


def assert_clean(data):
    assert data.X.to_dict("split") == {
        "index": ["007", "P2", "P3"],
        "columns": ["TP53", "MYC"],
        "data": [[1.5, -4], [2.5, 0.5], [3.5, 6]],
    }
    assert data.y.tolist() == [(True, 10.5), (False, 0), (True, 30)]
    assert data.clinical.index.equals(data.X.index)


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(buffer)
    return buffer.getvalue()


def cells(text):
    return [line.split(",") for line in text.splitlines()]


@st.composite
def dialects(draw):
    """A function that saves rows in one of the ways that people do."""
    separator = draw(st.sampled_from(",;\t|"))
    comma, short, zipped = (draw(st.booleans()) for _ in range(3))
    end = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
    title = draw(st.sampled_from([[], [["Étude 12"], []], [["# one"], ["# two"]]]))
    xlsx = draw(st.integers(0, 5)) == 5

    def save(rows):
        if xlsx:
            return workbook(data=title + rows)
        mark = "," if comma else "."
        body = [[str(c).replace(".", mark) if type(c) is float else c for c in r] for r in rows[1:]]
        text = io.StringIO()
        writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=end)
        writer.writerows([*title, rows[0][short:], body[0], [], *body[1:], [""] * len(rows[0])])
        return (gzip.compress if zipped else bytes)(text.getvalue().encode(encoding))

    return save


@settings(max_examples=150, phases=[Phase.generate])
@given(seeds, dialects(), dialects(), st.booleans())
def test_round_trip(tmp_path_factory, seed, save_genes, save_patients, in_rows):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("trip")
    n, p = rng.integers(3, 9, 2)
    ids = rng.permutation(["007", "7b", "Zoë", "a,b", "c;d", "1e3", "病人", 'x"y'])[:n].tolist()
    genes = rng.permutation(["nan", "NA", "=A1", "HLA-A", "β2", "1_at", "a b", "ID1"])[:p].tolist()
    X = pd.DataFrame(rng.normal(0, 1000, (n, p)).round(5), ids, genes)
    times, dead = rng.exponential(900, n).round(2).tolist(), rng.integers(0, 2, n).tolist()
    table = X.T if in_rows else X
    rows = [[name, *row] for name, row in zip(table.index, table.to_numpy().tolist(), strict=True)]
    (folder / "x").write_bytes(save_genes([["name", *table], *rows]))
    rows = [[ids[i], times[i], dead[i]] for i in rng.permutation(n)]
    (folder / "c").write_bytes(save_patients([["id", " Time", "DEAD "], *rows]))
    data = hd.read_dataset(folder / "x", folder / "c", time="time", event="dead")
    assert list(data.X.index) == ids and list(data.X) == genes
    assert_allclose(data.X, X, rtol=1e-14)
    assert_allclose(data.y["time"], times, rtol=1e-14)
    assert data.y["event"].tolist() == dead


@pytest.mark.parametrize(
    "genes",
    [
        GENES,
        GENES.replace(",", " "),
        GENES.replace(",", " , "),
        GENES.replace("\n", ",\n"),
        GENES.replace("-4", "−4"),
        "Exported 2024, by Ann\n" + GENES,
        "Table 1,,,\n,,,\n" + GENES,
        "007,P2,P3,gene\n1.5,2.5,3.5,TP53\n-4,.5,6,MYC\n",
        "TP53,MYC,sample\n1.5,-4,007\n2.5,.5,P2\n3.5,6,P3\n",
        '"","id","TP53","MYC"\n"1","007",1.5,-4\n"2","P2",2.5,.5\n"3","P3",3.5,6\n',
        workbook(notes=[["Read me"]], data=cells(GENES)),
    ],
    ids=lambda genes: repr(genes[:12]),
)
def test_other_layouts(read, genes):
    assert_clean(read(genes))


@pytest.mark.parametrize(
    ("genes", "words"),
    [
        (GENES + "Total,1,2,3\n", "totals.*Total"),
        ("gene,Description,007,P2,P3\nTP53,p53,1.5,2.5,3.5\nMYC,x,-4,.5,6\n", "Description"),
        ("gene,007,P2,P3,P9\nTP53,1.5,2.5,3.5,0\nMYC,-4,.5,6,0\n", "no clinical row.*P9"),
        (GENES + "time,10.5,0,30\n", "clinical columns.*time"),
    ],
)
def test_what_is_left_out_is_reported(read, genes, words):
    with pytest.warns(UserWarning, match=words) as caught:
        data = read(genes)
    assert_clean(data)
    assert len(caught) == 1 and caught[0].filename == __file__


def test_oddities_are_kept_and_reported_once(read):
    genes = [
        *cells(GENES),
        ["TP53", 7, None, 9],
        [datetime(2024, 9, 2), 1, 1, 1],
        ["1-Mar", 2, 2, 2],
    ]
    with pytest.warns(UserWarning) as caught:
        data = read(workbook(a=genes), PATIENTS.replace("30,", "NA,") + "P4,1,Dead\n")
    assert len(caught) == 1 and list(data.X.index) == ["007", "P2"]
    assert list(data.symbols) == ["TP53", "MYC", "TP53", "2024-09-02", "1-Mar"]
    assert data.X.columns.is_unique and np.isnan(data.X.loc["P2"].iloc[2])
    for words in ["no outcome (1): P3", "values (1): P4", "dates (2)", "Repeated gene names (1)"]:
        assert words in data.description


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"genes": GENES.replace("P3", "P2")}, "duplicate sample ids: P2"),
        ({"patients": PATIENTS + "P2,1,Dead\n"}, "duplicate sample ids: P2"),
        ({"genes": "gene,a,b\nTP53,1,2\n"}, "neither the header nor a column"),
        ({"genes": GENES + "P2,1,2,3\n"}, "both the header and a column"),
        ({"genes": GENES.replace("007", "7")}, "leading zeros: '7' and '007'"),
        ({"genes": GENES[:-3]}, "Line 3 .* has 3 cells"),
        ({"genes": GENES.replace("2.5", "2,5")}, "Line 2 .* has 5 cells"),
        ({"genes": GENES.replace("2.5", "low")}, "'low' in row 'TP53', column 'P2'"),
        ({"genes": GENES.replace("TP53", '"TP53') + "A,1,2,3\n"}, "quotation|header"),
        ({"genes": "g\t007\tP2\nA\t1,234\t5\nB\t7\t8\n"}, "decimal or a number in the thousands"),
        ({"genes": "007,P2,P3\n1.5,2.5,3.5\n"}, "no column of gene names"),
        ({"genes": "007,1.5,2.5\nP2,3.5,4.5\nP3,1.5,2.5\n"}, "no header"),
        ({"genes": ""}, "empty"),
        ({"genes": gzip.compress(GENES.encode())[:-12]}, "cut off"),
        ({"genes": workbook(a=cells(GENES))[:-40]}, "damaged"),
        ({"genes": b"\xd0\xcf\x11\xe0"}, "xls"),
        ({"genes": workbook(a=cells(GENES), b=cells(GENES))}, "'a', 'b'. Name one with sheet="),
        ({"patients": "id,time,status\nP3,30,5,Dead\nP2,1,5,Dead\n"}, "has 4 cells"),
        ({"patients": (PATIENTS + "é").encode("cp1252")}, "not utf-8.*line 5.*windows-1252"),
        ({"patients": PATIENTS.replace("30", ">30")}, "'>30' for samples P3"),
        ({"patients": PATIENTS.replace("30,Dead", "30,Lost")}, "Competing risks"),
        ({"encoding": "klingon"}, "unknown"),
        ({"event_value": None}, "event_value="),
        ({"time": "days"}, "Its columns are 'id', 'time', 'status'"),
        ({"time": None}, "both time= and event="),
        ({"label": "status"}, "not both"),
        ({"genes": GENES.replace("TP53,1.5", '"TP53,1.5"')}, "Line 2 .* has 3 cells"),
        ({"genes": GENES + "\0\0\0"}, "line 4 holds zero bytes"),
    ],
)
def test_the_cause_is_named(read, change, message):
    with pytest.raises(ValueError, match=message):
        read(**change)


def test_keywords_settle_what_the_files_cannot(read):
    both = workbook(x=cells(GENES), c=cells(PATIENTS))
    assert_clean(read(both, both, sheet=("x", "c")))
    latin = PATIENTS.replace("Dead", "Décédé").encode("cp1252")
    assert_clean(read(patients=latin, encoding="windows-1252", event_value="Décédé"))
    paired = "id,match,time,status\nP3,P2,30,Dead\n007,P3,10.5,Dead\nP2,007,0,Alive\n"
    with pytest.raises(ValueError, match="id_column="):
        read(patients=paired)
    assert_clean(read(patients=paired, id_column="id"))
    numbered = "gene,1,2\n1,.5,.6\n2,.7,.8\n", "id,time,status\n1,5,Dead\n2,6,Alive\n"
    assert read(*numbered, genes_in="rows").X.loc["2", "1"] == 0.6


def test_row_numbers_are_not_taken_for_ids(read):
    with pytest.raises(ValueError, match="neither"):
        read(",id,A\n1,a,.5\n2,b,.7\n", ",id,time,status\n1,c,5,Dead\n2,d,6,Alive\n")


def test_a_second_cohort_needs_no_outcome(read, tmp_path):
    genes = "probe,Gene symbol,007,P2,P3\n1_at,TP53,1,2,3\n2_at,TP53,3,4,5\n3_at,---,0,0,0\n"
    data = read(genes, time=None, event=None, event_value=None)
    assert data.y is None
    assert hd.collapse_probes(data.X, data.symbols).to_dict("list") == {"TP53": [2, 3, 4]}
    assert hd.read_dataset(tmp_path / "genes.csv", genes_in="rows").X.equals(data.X)
    with pytest.raises(ValueError, match="separate clinical table"):
        hd.read_dataset(tmp_path / "genes.csv", tmp_path / "genes.csv", label="status")


def test_a_table_in_memory_is_not_taken_for_a_path():
    with pytest.raises(ValueError, match="clinical must be the path of a file; got a DataFrame"):
        hd.read_dataset("genes.csv", pd.DataFrame())


def test_text_far_down_a_tall_table_is_read_as_at_the_top(read):
    """pandas reads 600 columns in blocks of about a thousand rows, and types each by itself."""
    header = "gene;007;P2;P3" + "".join(f";S{j}" for j in range(600))
    rows = [f"G{i};1,5;2,5;3,5" + ";0" * 600 for i in range(2100)]
    rows[-1] = rows[-1].replace("2,5", "−2,5")
    with pytest.warns(UserWarning, match="no clinical row"):
        data = read("\n".join([header, *rows]))
    assert data.X.loc["P2"].tolist() == [2.5] * 2099 + [-2.5]


def test_the_limits_hold_for_packed_files_too(read, monkeypatch):
    big, archive = (GENES + "A,1,2,3\n" * 5000).encode(), io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("xl/sharedStrings.xml", big)
    monkeypatch.setattr(files, "MAX_BYTES", 20_000)
    understated = gzip.compress(big) + gzip.compress(b"")
    for content in [big, gzip.compress(big), understated, archive.getvalue()]:
        with pytest.raises(ValueError, match="too large: the limit is 20,000"):
            read(content)
    monkeypatch.setattr(files, "MAX_CELLS", 50)
    for content in [big[:500], workbook(a=[[1] * 20] * 3)]:
        with pytest.raises(ValueError, match="limit is 50 cells"):
            read(content)
