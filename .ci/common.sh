# Shared by the check scripts, which run on x86_64 Debian. Source it first.
# shellcheck shell=bash disable=SC2034
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

REPO=$PWD
CACHE_DIR=${OTD_CHECK_CACHE:-$REPO/build/checks} # tools and ARM systems, kept between runs
TOOLS=$CACHE_DIR/tools/bin
WORK=$(mktemp -d) # outside the checkout
trap 'rm -rf "$WORK"' EXIT

print_step() { printf '\n== %s (%d s)\n' "$*" "$SECONDS"; }

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

install_debian_packages() {
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    # One unreachable source must not stop us: the install fails if it mattered.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -o DPkg::Lock::Timeout=300 install -qqy --no-install-recommends "${missing[@]}"
}

install_python_tools() {
    [[ -x $TOOLS/pip ]] || python3 -m venv "$CACHE_DIR/tools"
    "$TOOLS/pip" install -q "setuptools>=77" "$@"
}

# Installs the requirements of the `training` extra, and their stubs, into .venv. Builds nothing.
install_training_extra() {
    [[ -x .venv/bin/pip ]] || python3 -m venv .venv
    python3 -c 'import tomllib
extras = tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]
print(*extras["training"], "types-tqdm", sep="\n")' | xargs -d '\n' .venv/bin/pip install -q --no-compile
}

# run_check_scripts NAME...: runs .ci/check-NAME for each name.
run_check_scripts() {
    local name
    for name; do
        print_step ".ci/check-$name"
        bash ".ci/check-$name"
    done
}

# Prints a constant of setup.py, so that the checks build as it does.
print_setup_constant() {
    "$TOOLS/python" -B -c "import setup; print($1)"
}

# Prints the names of the functions that otd.h declares, whether marked OTD_API or not.
list_public_functions() {
    cc -E -P "$REPO/csrc/otd.h" | grep -oP '\botd_\w+(?=\()' | sort -u
}

# Unpacks the OpenBLAS that a wheel for this platform tag would carry, and prints its directory.
fetch_openblas() {
    local version directory
    version=$(print_setup_constant setup.BLAS_VERSION)
    directory=$CACHE_DIR/openblas-$version-$1
    [[ -d $directory ]] || "$TOOLS/pip" install -q --no-deps --only-binary :all: --platform "$1" \
        --target "$directory" "scipy-openblas32==$version" >&2
    echo "$directory/scipy_openblas32/lib"
}

# compile DIRECTORY COMPILER...: compiles csrc/ into DIRECTORY/*.o, on every core.
compile() {
    local directory=$1 flags source
    shift
    read -ra flags <<<"$(print_setup_constant '*setup.GCC_FLAGS')"
    mkdir -p "$directory"
    for source in csrc/*/*.c; do
        printf '%s\0' "$source" -o "$directory/${source//\//-}.o"
    done | xargs -0 -n 3 -P "$(nproc)" "$@" "${flags[@]}" "${STRICT[@]}" -Icsrc -c
}

# link_checks DIRECTORY COMPILER... -- LIBRARY...: builds each program over DIRECTORY/*.o.
link_checks() {
    local directory=$1 compiler=() source
    shift
    while [[ $1 != -- ]]; do compiler+=("$1") && shift; done
    shift
    for source in "${PROGRAMS[@]}"; do
        "${compiler[@]}" -O1 "${STRICT[@]}" -Icsrc "$source" "$directory"/*.o "$@" \
            -o "$directory/$(basename "$source" .c).exe"
    done
}

# run_checks DIRECTORY RUNNER...: runs the programs that `link_checks` left in DIRECTORY, and saves
# their output in DIRECTORY/NAME.log.
run_checks() {
    local directory=$1 source name
    shift
    for source in "${PROGRAMS[@]}"; do
        name=$(basename "$source" .c)
        echo "$source"
        "$@" "$directory/$name.exe" </dev/null | tee "$directory/$name.log"
    done
}

# copy_sources DIRECTORY: the tracked files as they now are, without anything built.
copy_sources() {
    mkdir "$1"
    (cd "$REPO" && git ls-files -z | xargs -0 cp --parents -t "$1")
}

# record_on_host [VIDEO]: installs otd for this machine, and records its masks and models
# in $WORK for other platforms to match.
record_on_host() {
    print_step "The reference: this machine"
    copy_sources "$WORK/host-source"
    python3 -m venv "$WORK/host"
    "$WORK/host/bin/pip" install -q "$WORK/host-source" ${1:+opencv-python-headless}
    compare_on_host make "${1-}" record host
}

compare_on_host() { "$WORK/host/bin/python" -B "$REPO/.ci/compare_platforms.py" "$WORK" "$@"; }

WHEEL_TESTS=(tests/unit/subtractor/test_{contract,opencv,released_models}.py)

# run_wheel_tests PYTHON: runs them from a copy that has no otd/ to import by mistake.
run_wheel_tests() {
    mkdir -p "$WORK/suite"
    cp -r "$REPO"/{bench,tests,pyproject.toml} "$WORK/suite"
    (cd "$WORK/suite" && "$1" -m pytest -q "${WHEEL_TESTS[@]}")
}

ZIG_CC=("$TOOLS/python" -m ziglang cc) # clang, with the headers of every system
export ZIG_GLOBAL_CACHE_DIR=$CACHE_DIR/zig ZIG_LOCAL_CACHE_DIR=$CACHE_DIR/zig

PROGRAMS=(tests/c/*.c docs/examples/*.c) # each is self-contained, and exits with 0 on success

# MSVC has no variable-length arrays, and none of the extensions that -Wpedantic names.
STRICT=(-std=c11 -Wall -Wextra -Wpedantic -Wvla -Werror)
