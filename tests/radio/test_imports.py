import subprocess
import sys


def test_radio_modules_outside_drivers_do_not_import_gnu_radio():
    modules = ", ".join(
        f"gnuradio.specsense.radio.{name}" for name in ("stand_in", "pluto", "pluto_receiver", "sweep")
    )
    code = f"import sys, {modules}; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "gnuradio.specsense.radio.pluto" in imported
    assert {"gnuradio.gr", "pmt", "gnuradio.specsense.blocks", "gnuradio.specsense.cli"}.isdisjoint(imported)
