# shellcheck shell=bash
# Every case sources this. It then runs in an empty folder of its own, with `hotcold` on PATH, and stops at the
# first command that fails. To run one by hand: BUILD_DIR=build tests/cases/NAME.sh; KEEP=1 keeps its folder.
set -euo pipefail
export LC_ALL=C
unset MAKEFLAGS MAKELEVEL MFLAGS CFLAGS CXXFLAGS CPPFLAGS LDFLAGS

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_dir=$(cd "${BUILD_DIR:-$root/build}" && pwd)
cache_dir=${HOTCOLD_TEST_CACHE:-$build_dir/tests/cache}
PATH=$build_dir:$PATH

fail() {
    echo "FAIL: $*" >&2
    exit 1
}

skip() {
    echo "SKIP: $*" >&2
    exit 77
}

# For whatever scripts/check installs: there, a missing tool is a failure.
missing() {
    [ -z "${HOTCOLD_REQUIRE_TOOLS:-}" ] || fail "$1 is missing"
    skip "$1 is missing"
}

need() {
    local tool
    for tool; do
        command -v "$tool" >/dev/null || missing "$tool"
    done
}

# Sets $samples to a folder of profiles and workloads from other projects, which is no part of this one.
need_samples() {
    samples=${HOTCOLD_SAMPLES:-$root/../shared}
    [ -d "$samples/profiles" ] || skip "no sample profiles; set HOTCOLD_SAMPLES"
}

# expect_status N COMMAND...: leaves what it printed in ./stdout and ./stderr.
expect_status() {
    local wanted=$1 status=0
    shift
    "$@" >stdout 2>stderr || status=$?
    [ "$status" = "$wanted" ] || fail "status $status, not $wanted: $*"$'\n'"$(head -n 40 stderr)"
}

# expect_error PATTERN COMMAND...
expect_error() {
    expect_status 2 "${@:2}"
    expect_match "$1" stderr
}

# expect_match PATTERN FILE, and its opposite. Patterns are extended regular expressions.
expect_match() {
    grep -aEq -- "$1" "$2" || fail "$2 lacks /$1/:"$'\n'"$(head -n 40 "$2")"
}

expect_no_match() {
    [ -e "$2" ] || fail "$2 does not exist"
    ! grep -aE -- "$1" "$2" >&2 || fail "$2 has /$1/"
}

# expect_equal ACTUAL WANTED
expect_equal() {
    [ "$1" = "$2" ] || fail "got '$1', wanted '$2'"
}

# address_order BINARY PATTERN: the functions whose whole names match, by address, on one line.
address_order() {
    readelf -sW "$1" | awk -v pattern="^($2)\$" '$4 == "FUNC" && $7 != "UND" && $8 ~ pattern { print $2, $8 }' |
        sort -u | cut -d' ' -f2 | paste -sd' '
}

# cached NAME COMMAND...: prints a folder in which COMMAND has run, once for all cases. For slow compiles.
cached() {
    local folder=$cache_dir/$1
    mkdir -p "$folder"
    (
        flock 9
        [ -e "$folder/.done" ] || { cd "$folder" && "${@:2}" >&2 && touch .done; }
    ) 9>"$folder.lock" || fail "could not build $1"
    echo "$folder"
}

work=$(mktemp -d)
trap 'echo "FAIL: ${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND" >&2' ERR
trap 'if [ -n "${KEEP:-}" ]; then echo "kept $work" >&2; else chmod -R u+w "$work"; rm -rf "$work"; fi' EXIT
set -E
cd "$work"
