#!/usr/bin/env python3
"""Find 5G NR, LTE and other signals in a recording or from a radio. Try --demo or --help."""

import sys

from gnuradio.specsense.errors import DependencyError
from gnuradio.specsense.installation import require_gnuradio

if __name__ == "__main__":
    try:
        require_gnuradio()
    except DependencyError as error:
        sys.exit(f"spectrum_sense.py: {error}")

    from gnuradio.specsense.cli.main import main

    sys.exit(main())
