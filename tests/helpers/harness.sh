# shellcheck shell=bash
# Every case sources this. It then runs in an empty folder of its own, with `hotcold` on PATH, and stops at the
# first command that fails. To run one by hand: BUILD_DIR=build tests/cases/AREA/NAME.sh; KEEP=1 keeps its folder.
set -euo pipefail
export LC_ALL=C
unset MAKEFLAGS MAKELEVEL MFLAGS CFLAGS CXXFLAGS CPPFLAGS LDFLAGS

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build_dir=$(cd "${BUILD_DIR:-$root/build}" && pwd)
cache_dir=${HOTCOLD_TEST_CACHE:-$build_dir/tests/cache}
PATH=$build_dir:$PATH
# Reading the C library's debug information would take most of each run.
# shellcheck disable=SC2034
gdb_options=(-nx -batch -iex 'set debug-file-directory /nonexistent')

fail() {
    note_failure "$*"
    exit 1
}

# The shell drops the status of a $(...) or <(...) that is an argument. The note fails the case when it ends.
note_failure() {
    echo "FAIL: $1" >&2
    echo "$1" >>"$failures"
}

# For a case that is about another kind of machine, or about files that are no part of the project.
does_not_apply() {
    echo "SKIP: $*" >&2
    exit 77
}

# For a case whose programs, or whose expectations of a compiler, are x86-64's.
only_x86_64() {
    [ "$(uname -m)" = x86_64 ] || does_not_apply 'this case is for x86-64'
}

# For what no package can give, such as the right to sample. In CI that is a failure.
skip() {
    [ -z "${HOTCOLD_NO_SKIPS:-}" ] || fail "this case cannot run: $*"
    does_not_apply "$@"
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
    [ -d "$samples/profiles" ] || does_not_apply "no sample profiles; set HOTCOLD_SAMPLES"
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

# expect_equal ACTUAL WANTED. Two commands that find nothing also agree, so here and in expect_same that is a failure.
expect_equal() {
    [ "$1" = "$2" ] || fail "got '$1', wanted '$2'"
    [[ $1 == *[![:space:]]* ]] || fail "line ${BASH_LINENO[0]}: both sides are empty; if that is right, use expect_empty"
}

expect_empty() {
    [ -z "$1" ] || fail "got '$1', wanted nothing"
}

# expect_same FILE FILE. Either may be a pipe.
expect_same() {
    cat -- "$1" >"$scratch/left" || fail "cannot read $1"
    cat -- "$2" >"$scratch/right" || fail "cannot read $2"
    cmp -s "$scratch/left" "$scratch/right" ||
        fail "$1 and $2 differ:"$'\n'"$(diff "$scratch/left" "$scratch/right" | head -n 20)"
    [ -s "$scratch/left" ] || fail "line ${BASH_LINENO[0]}: $1 and $2 are both empty"
}

expect_different() {
    local status=0
    cmp -s "$1" "$2" || status=$?
    [ "$status" = 1 ] || fail "$1 and $2 are the same, or cannot be read"
}

# address_order BINARY PATTERN: the functions whose whole names match, by address, on one line.
address_order() {
    readelf -sW "$1" | awk -v pattern="^($2)\$" '$4 == "FUNC" && $7 != "UND" && $8 ~ pattern { print $2, $8 }' |
        sort -u | cut -d' ' -f2 | paste -sd' '
}

# cached NAME INPUT... -- COMMAND...: prints a folder in which COMMAND has run, once for all cases. For slow compiles.
# It runs again when its words, its program or the contents of an INPUT change.
cached() {
    local name=$1 files=() key folder
    while shift && [ "$1" != -- ]; do
        files+=("$1")
    done
    shift
    key=$({ printf '%s\0' "$@" && { declare -f "$1" || cat "$(command -v "$1")"; } && sha256sum -- "${files[@]}"; } |
        sha256sum) || fail "cannot read the inputs of $name"
    folder=$cache_dir/$name-${key:0:16}
    mkdir -p "$cache_dir"
    (
        flock 9
        [ -e "$folder/.done" ] || { rm -rf "$folder" && mkdir "$folder" && cd "$folder" && "$@" >&2 && touch .done; }
    ) 9>"$folder.lock" || fail "could not build $name"
    echo "$folder"
}

# on_error STATUS PLACE. A command that SIGPIPE ended has not failed: its reader, such as grep -q, had seen enough.
on_error() {
    [[ $1 == 141 && $BASH_SUBSHELL != 0 ]] || note_failure "$2"
}

on_exit() {
    local status=$?
    [[ $status != 0 || ! -s $failures ]] || status=1
    rm -rf "$scratch"
    if [ -n "${KEEP:-}" ]; then echo "kept $work" >&2; else chmod -R u+w "$work" && rm -rf "$work"; fi
    exit "$status"
}

work=$(mktemp -d)
scratch=$(mktemp -d) # the harness's own files, which a case that lists its folder must not see
failures=$scratch/failures
trap 'on_error $? "${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND"' ERR
trap on_exit EXIT
set -E
cd "$work"
