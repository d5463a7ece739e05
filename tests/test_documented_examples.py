import re

from support import ROOT


def test_python_api_examples_run(capsys):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python-api.md").read_text(), re.DOTALL)
    namespace = {}
    for example in examples:
        exec(example, namespace)
    output = capsys.readouterr().out
    assert len(examples) >= 2 and "[301]" in output and "NR 0.0 0.04 1.0" in output
