import csv

import openpyxl
import pandas as pd
import pytest

import hdteach as hd

NAMES = ["=1+1", "+A", "-B", "@C", " =D", "SEPT2", "2-Sep", "007", "#N/A", "<b>é</b>", "a\rb"]
TABLE = pd.DataFrame({"=coef": -1.5, "n": 2}, pd.Index(NAMES, name="gene"))


def test_no_cell_of_a_csv_is_a_formula(tmp_path):
    with hd.write_table(TABLE, tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["gene", "'=coef", "n"]
    assert rows == [["'" * (i < 5) + name, "-1.5", "2"] for i, name in enumerate(NAMES)]


def test_a_workbook_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    header, *rows = openpyxl.load_workbook(hd.write_table(TABLE[:-1], tmp_path / "t.xlsx")).active
    assert [cell.data_type for cell in header] == ["s"] * 3
    assert [[cell.value for cell in row] for row in rows] == [[n, -1.5, 2] for n in NAMES[:-1]]
    assert {(row[0].data_type, row[0].number_format) for row in rows} == {("s", "@")}


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_nothing_is_overwritten_unasked(tmp_path, name):
    path = tmp_path / name
    path.write_bytes(b"mine")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        hd.write_table(TABLE, path)
    assert path.read_bytes() == b"mine"
    assert hd.write_table(TABLE, path, overwrite=True).read_bytes() != b"mine"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("name", "read"), [("t.csv", pd.read_csv), ("t.xlsx", pd.read_excel)])
def test_the_contrast_is_saved_with_the_table(tmp_path, name, read):
    table = TABLE[5:7].rename_axis(columns="case minus control")
    saved = read(hd.write_table(table, tmp_path / name))
    assert saved["contrast"].tolist() == ["case minus control"] * 2
    assert list(table) == ["=coef", "n"]


def test_a_contrast_stays_text_and_the_axis_of_genes_is_not_one(tmp_path):
    signs = hd.write_table(TABLE.rename_axis(columns="+ minus -"), tmp_path / "signs.csv")
    assert set(pd.read_csv(signs)["contrast"]) == {"'+ minus -"}
    X = hd.write_table(TABLE.rename_axis(columns="gene"), tmp_path / "X.csv")
    assert "contrast" not in pd.read_csv(X)
