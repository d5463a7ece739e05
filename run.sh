#!/usr/bin/env bash
# Installs and builds on first use, then runs spectrum_sense.py with these arguments.
set -euo pipefail
root=$(dirname "$(readlink -f "$0")")
source "$root/scripts/setup.sh"
prepare_environment >&2 </dev/null
exec "$venv/bin/python" "$root/apps/spectrum_sense.py" "$@"
