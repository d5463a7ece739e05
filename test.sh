#!/usr/bin/env bash
# Installs and builds on first use, including the training package, then runs ctest and pytest.
# Arguments are passed to pytest.
set -euo pipefail
root=$(dirname "$(readlink -f "$0")")
source "$root/scripts/setup.sh"
prepare_environment with-training >&2
cd "$root"
run_quietly cmake --build "$build" --parallel "$(nproc)"
ctest --test-dir "$build" --output-on-failure --no-tests=error
exec "$venv/bin/python" -m pytest "$@"
