import re
from dataclasses import fields

from gnuradio.specsense.report import Band, Report
from support import ROOT, run_app

OPTION_PATTERN = re.compile(r"--[a-z][a-z-]*")


def test_manual_documents_every_option():
    usage = run_app("--help").stdout.partition("\n\n")[0]
    options = set(OPTION_PATTERN.findall(usage))
    assert "--demo" in options
    assert options - set(OPTION_PATTERN.findall((ROOT / "docs/command-line.md").read_text())) == set()


def test_manual_documents_every_report_field():
    page = (ROOT / "docs/reports.md").read_text()
    assert [field.name for field in fields(Report) + fields(Band) if f"`{field.name}`" not in page] == []
