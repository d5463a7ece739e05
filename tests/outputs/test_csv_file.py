import csv
from contextlib import closing
from dataclasses import replace
from unittest.mock import Mock

import pytest
from factories import make_analysis, make_band
from gnuradio.specsense.errors import OutputError
from gnuradio.specsense.outputs.csv_file import COLUMNS, CsvFile
from gnuradio.specsense.report import Cell
from support import ROOT

VERSION_1_LOG = (ROOT / "tests/compatibility/fixtures/log.csv").read_bytes()


def parse_rows(content):
    return list(csv.DictReader(content.decode("utf-8-sig", "surrogateescape").splitlines(keepends=True)))


def write_frame(path, *bands, append=False):
    """Return the file's rows, read before `close` to check that each frame is flushed."""
    output = CsvFile(path, append)
    output.write_analysis(make_analysis(*bands))
    rows = parse_rows(path.read_bytes())
    output.close()
    return rows


def test_csv_file_writes_band_fields_and_escapes_formulas(tmp_path):
    bands = make_band(cells=(Cell(3), Cell(40))), make_band("Unknown", emitter='=1+1,"x"')
    lte, unknown = write_frame(tmp_path / "a.csv", *bands)
    assert (lte["label"], float(lte["low_hz"]), lte["pci"], lte["cut"]) == ("LTE", 799.5e6, "3 40", "false")
    assert (lte["power_dbfs"], lte["channel_hz"], lte["version"]) == ("-30.0", "", "2")
    assert unknown["emitter"] == '\'=1+1,"x"'


def test_csv_file_appends_to_log_or_starts_new_log(tmp_path):
    path = tmp_path / "a.csv"
    assert [len(write_frame(path, make_band(), append=append)) for append in (True, True, False)] == [1, 2, 1]


def test_csv_file_keeps_unrelated_file_on_append_or_without_frames(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("original content")
    with pytest.raises(OutputError, match="not a CSV log"):
        CsvFile(path, append=True)
    CsvFile(path).close()
    assert path.read_text() == "original content"


@pytest.mark.parametrize(
    ("rx_time", "expected_utc"), [(1799402400.04, "2027-01-08T10:00:00.040Z"), (12.5, ""), (None, "")]
)
def test_csv_file_writes_version_2_columns(tmp_path, rx_time, expected_utc):
    analysis = make_analysis(make_band())
    band = replace(analysis.report.bands[0], snr_db=None, power_dbm=-71.5, verified=True, carrier_id=4)
    warnings = "clipping", "noise_floor_change"
    report = replace(analysis.report, bands=(band,), rx_time=rx_time, gain_db=40.0, warnings=warnings)
    with closing(CsvFile(tmp_path / "a.csv")) as output:
        output.write_analysis(replace(analysis, report=report))
    (row,) = parse_rows((tmp_path / "a.csv").read_bytes())
    expected = {"id": "1", "utc": expected_utc, "gain_db": "40.0", "power_dbm": "-71.5", "verified": "true"}
    expected |= {"carrier_id": "4", "warnings": "clipping noise_floor_change", "snr_db": ""}
    assert expected.items() <= row.items()


@pytest.mark.parametrize(
    "content",
    [
        VERSION_1_LOG,
        b"\xef\xbb\xbf" + VERSION_1_LOG.replace(b"\r\n", b"\n").rstrip(),
        b"note," + VERSION_1_LOG.rstrip().replace(b"\n", b'\n"caf\xe9, roof",'),
    ],
    ids=["released", "bom_and_no_final_newline", "added_column_in_latin_1"],
)
def test_csv_file_migrates_and_continues_version_1_log(tmp_path, content):
    (path := tmp_path / "a.csv").write_bytes(content)
    for _ in range(2):
        rows = write_frame(path, make_band("NR"), append=True)
    assert rows[:3] == [dict.fromkeys(COLUMNS, "") | row for row in parse_rows(content)]
    assert [(row["label"], row["version"], row["id"]) for row in rows[3:]] == [("NR", "2", "1")] * 2


def test_csv_file_starts_new_line_after_truncated_row(tmp_path):
    write_frame(path := tmp_path / "a.csv", make_band())
    path.write_bytes(path.read_bytes()[:-30])
    assert [row["label"] for row in write_frame(path, make_band("NR"), append=True)] == ["LTE", "NR"]


def test_csv_file_keeps_log_if_migration_fails(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(content := VERSION_1_LOG + b'"' + b"x" * 200_000)
    with pytest.raises(OutputError, match="line 5"):
        write_frame(path, make_band(), append=True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


def test_csv_file_renames_older_log_and_other_csv_file(tmp_path):
    contents = {"a.backup1.csv": VERSION_1_LOG, "a.backup2.csv": b"item,price\ncable,3\n"}
    for content in contents.values():
        (tmp_path / "a.csv").write_bytes(content)
        assert len(write_frame(tmp_path / "a.csv", make_band())) == 1
    assert {name: (tmp_path / name).read_bytes() for name in contents} == contents


def test_csv_file_renames_version_2_log_with_data_rows(tmp_path, capsys):
    write_frame(path := tmp_path / "a.csv", make_band())
    contents = {}
    for name in ("a.backup1.csv", "a.backup2.csv"):
        contents[name] = path.read_bytes()
        assert [row["label"] for row in write_frame(path, make_band("NR"))] == ["NR"]
        assert capsys.readouterr().out == f"{path} already exists; renamed it to {name}\n"
    assert {name: (tmp_path / name).read_bytes() for name in contents} == contents


@pytest.mark.parametrize("line_end", ["", "\n", "\r\n"])
def test_csv_file_creates_no_backup_of_log_without_data_rows(tmp_path, capsys, line_end):
    (path := tmp_path / "a.csv").write_text(",".join(COLUMNS) + line_end)
    assert [row["label"] for row in write_frame(path, make_band())] == ["LTE"]
    assert (list(tmp_path.iterdir()), capsys.readouterr().out) == ([path], "")


def test_csv_file_keeps_log_if_rename_fails(tmp_path, monkeypatch):
    write_frame(path := tmp_path / "a.csv", make_band())
    content = path.read_bytes()
    monkeypatch.setattr("pathlib.Path.rename", Mock(side_effect=PermissionError))
    with pytest.raises(PermissionError):
        write_frame(path, make_band("NR"))
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.dat", b"\x01\xff"), ("a.csv", bytes(99)), ("a.txt", b"\nnotes"), ("a", b"a,b\n")],
)
def test_csv_file_rejects_file_of_other_format(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(OutputError, match="not a CSV log"):
        CsvFile(tmp_path / name)
