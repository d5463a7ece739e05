"""End-to-end cell identification with the bundled model."""

import json

import pmt
import pytest
from gnuradio import blocks, gr, specsense
from gnuradio.specsense.recordings import DEMO
from support import DEMO_CENTER, DEMO_RATE, get_reports, load_demo_pairs


def get_labeled_pcis(report):
    return [
        (band["label"], [cell["pci"] for cell in band["cells"]]) for band in report["bands"] if band["cells"]
    ]


def run_demo_flowgraph(**options):
    flowgraph, source, sink = gr.top_block(), specsense.recording_source(DEMO), blocks.message_debug()
    spectrum_sense = specsense.spectrum_sense(DEMO_RATE, DEMO_CENTER, source.type, **options)
    flowgraph.connect(source, spectrum_sense)
    flowgraph.msg_connect(spectrum_sense, "reports", sink, "store")
    flowgraph.run()
    return [pmt.to_python(sink.get_message(index)) for index in range(sink.num_messages())]


def test_cell_identifier_results_match_across_cli_flowgraph_and_api():
    (cli_report,), (flowgraph_report,) = get_reports("--demo"), run_demo_flowgraph()
    (api_report,) = specsense.analyze(load_demo_pairs(), DEMO_RATE, DEMO_CENTER)
    assert get_labeled_pcis(cli_report) == [("LTE", [301]), ("NR", [500])]
    assert cli_report["bands"] == api_report.to_dict()["bands"] == flowgraph_report["bands"]


def test_cell_identifier_can_be_disabled():
    (api_report,) = specsense.analyze(load_demo_pairs(), DEMO_RATE, DEMO_CENTER, cells=False)
    (flowgraph_report,) = run_demo_flowgraph(cells=False)
    assert api_report.bands
    assert get_labeled_pcis(api_report.to_dict()) == get_labeled_pcis(flowgraph_report) == []


@pytest.mark.parametrize(
    "name", ["lte_1852_5M_gsm", "lte_2360_20M_tdd", "lte_rtl_806", "nr_n78_x300_46M", "nr_usrp_pci178"]
)
def test_cell_identifier_decodes_pci_in_real_recordings(captures, name):
    path = captures / f"{name}.sigmf-meta"
    annotations = json.loads(path.read_text())["annotations"]
    expected = next(annotation for annotation in annotations if "corpus:pci" in annotation)
    label, pcis = get_labeled_pcis(get_reports(path)[0])[0]
    assert (label, pcis[0]) == (expected["core:label"], expected["corpus:pci"])
