# shellcheck shell=bash
# Sourced by scripts that set $root to the checkout. Each step runs only if its inputs have changed.

venv=$root/.venv
build=$root/build

log_message() { echo "specsense: $*" >&2; }

has_command() { command -v "$1" >/dev/null; }

# Runs a command, and prints its output only if it fails.
run_quietly() {
    local output
    output=$("$@" 2>&1) || { echo "$output" >&2; return 1; }
}

# Succeeds if stamp file $1 is missing, or older than a file under any of the other paths.
is_stale() {
    local stamp=$1
    shift
    [[ ! -e $stamp || -n $(find "$@" -newer "$stamp" -type f -print -quit) ]]
}

# Prints GNU Radio's prefix without a trailing slash. Debian 13 reports "/usr/".
get_gnuradio_prefix() {
    local prefix
    prefix=$(gnuradio-config-info --prefix)
    echo "${prefix%/}"
}

# The arguments are additional packages.
install_system_packages() {
    local required=(gnuradio gnuradio-dev cmake make g++ pybind11-dev libboost-test-dev python3-dev python3-venv)
    required+=(python3-libiio gir1.2-gtk-3.0) # for the Pluto and GNU Radio Companion
    local missing=() as_root=() package
    if has_command gnuradio-config-info && [[ $(get_gnuradio_prefix) != /usr ]]; then
        return # a source or conda installation has its own toolchain
    fi
    if ! has_command apt-get; then
        has_command gnuradio-config-info && return
        log_message "GNU Radio is missing; install 3.10.5 or later with its headers, CMake and pybind11"
        exit 1
    fi
    for package in "${required[@]}" "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    log_message "updating apt's package lists"
    run_quietly "${as_root[@]}" apt-get update -q
    log_message "installing with apt, which can take several minutes: ${missing[*]}"
    run_quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -q --no-install-recommends "${missing[@]}"
}

create_venv() {
    local python
    for python in "$(get_gnuradio_prefix)/bin/python3" python3 /usr/bin/python3; do
        if "$python" -c 'import gnuradio.gr' 2>/dev/null; then
            log_message "creating .venv with $python"
            "$python" -m venv --system-site-packages "$venv"
            # GNU Radio's bindings fail to import under another major version of NumPy.
            "$python" -c 'import numpy; print(f"numpy=={numpy.__version__[0]}.*")' >"$venv/constraints.txt"
            return
        fi
    done
    log_message "found no Python that imports gnuradio; activate the environment that GNU Radio runs in"
    exit 1
}

install_python_packages() {
    run_quietly "$venv/bin/python" -m pip install --disable-pip-version-check -c "$venv/constraints.txt" "$@"
}

# The package is symlinked into the venv, so that edits to its Python files need no reinstallation.
build_module() {
    if ! has_command cmake; then
        log_message "CMake is missing; install 3.20 or later, a C++ compiler, pybind11 and GNU Radio's headers"
        exit 1
    fi
    log_message "building the C++ library and its bindings"
    CMAKE_PREFIX_PATH=$(get_gnuradio_prefix) \
        run_quietly cmake -S "$root" -B "$build" -DPYTHON_EXECUTABLE="$venv/bin/python"
    run_quietly cmake --build "$build" --parallel "$(nproc)" --target specsense_python _core
    mkdir -p "$build/path/gnuradio"
    ln -sfn "$root/python/specsense" "$build/path/gnuradio/specsense"
    ln -sf "$build"/python/specsense/*.so "$root/python/specsense/"
    echo "$build/path" >"$("$venv/bin/python" -c 'import site; print(site.getsitepackages()[0])')/specsense.pth"
}

# Installs the dependencies and builds the module. The argument "with-training" adds the training and test packages.
prepare_environment() {
    exec 9<"$root/run.sh"
    flock 9 # serializes concurrent runs
    if [[ ! -e $venv/constraints.txt ]]; then
        install_system_packages
        create_venv
    fi
    if is_stale "$venv/runtime.stamp" "$root/requirements.txt"; then
        log_message "installing Python packages"
        install_python_packages -r "$root/requirements.txt"
        touch "$venv/runtime.stamp"
        rm -f "$build/built.stamp"
    fi
    if is_stale "$build/built.stamp" "$root"/{CMakeLists.txt,include,lib,python/specsense/{CMakeLists.txt,bindings}}; then
        build_module
        touch "$build/built.stamp"
    fi
    if [[ ${1-} == with-training ]] && is_stale "$venv/training.stamp" "$root"/{training/pyproject.toml,tests/requirements.txt}; then
        log_message "installing the training and test packages, which can take several minutes"
        install_system_packages libsoapysdr-dev # the tests compile a SoapySDR module
        install_python_packages -r "$root/tests/requirements.txt" -e "$root/training[cluster,deeplab]"
        touch "$venv/training.stamp"
    fi
    exec 9<&-
}
