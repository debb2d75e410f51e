# shellcheck shell=bash
# What the benchmarks share. Each works in one workload's folder, and keeps what it has built there.
set -euo pipefail
export LC_ALL=C

bench=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
PATH=$bench/../build:$bench/tools:$PATH
rounds=${ROUNDS:-7}
runs=${RUNS:-40}
# shellcheck disable=SC2034 # for the scripts that source this
link=(clang++-19 -fuse-ld=lld-22 @link.rsp)

say() {
    echo "bench: $*" >&2
}

# keep OUTPUT INPUT... -- COMMAND...: runs the command, unless it has made OUTPUT from inputs with these contents.
keep() {
    local output=$1 inputs=() input recipe
    shift
    while [ "$1" != -- ]; do
        inputs+=("$1")
        shift
    done
    shift
    recipe=$(echo "${*//$bench/bench}" && for input in "${inputs[@]}"; do cksum <"$input"; done)
    [ ! -e "$output" ] || [ "$recipe" != "$(cat "$output.recipe" 2>/dev/null)" ] || return 0
    say "making ${PWD##*/}/$output"
    rm -f "$output.recipe"
    "$@"
    echo "$recipe" >"$output.recipe"
}

# logged FILE COMMAND...: keeps its messages in FILE, and shows them only if it fails.
logged() {
    "${@:2}" >"$1" 2>&1 || { tail -n 20 "$1" >&2 && return 1; }
}

sample_branches() {
    keep samples.txt plain train.args -- with_args train logged samples.log branch-samples samples.txt ./plain
}

# with_args train|check COMMAND...: adds the arguments that run the workload on that input.
with_args() {
    local arguments
    read -ra arguments <"$1.args"
    "${@:2}" "${arguments[@]}"
}

# misses PROGRAM: prints its modelled iTLB and L1 misses on the input that no profile has seen.
misses() {
    keep "$1.misses" "$1" check.args "$bench/tools/fetch-misses.c" -- \
        logged "$1.misses" with_args check fetch-misses "./$1"
    sed -n 's/.*l1i=\([0-9]*\) itlb=\([0-9]*\) .*/\2 \1/p' "$1.misses" | grep -a .
}

# cpu_ratio BEFORE AFTER: prints the ratio of their CPU times on that input, and its confidence interval.
cpu_ratio() {
    with_args check hotcold compare -q --runs="$runs" --format=json "./$1" "./$2" -- >"$2.vs.$1.json"
    jq -r '.cpu_time | "\(.ratio) \(.low) \(.high)"' "$2.vs.$1.json" | awk '{ printf "%.3f (%.2f-%.2f)\n", $1, $2, $3 }'
}

# ratio A B
ratio() {
    awk -v a="$1" -v b="$2" 'BEGIN { printf "%.3f\n", a / b }'
}

# call_graph PROFILE: prints the calls of a text profile as lld reads them. A line that is not indented names the
# caller, as the last frame of its context.
call_graph() {
    awk '/^[^ #]/ { n = split($NF, field, /\]?:/); name = field[n - 2]; sub(/^\[/, "", name) }
        /^ +[0-9]/ { for (i = 3; i <= NF; i++) if (split($i, call, ":") == 2) sum[name " " call[1]] += call[2] }
        END { for (pair in sum) printf "%s %.0f\n", pair, sum[pair] }' "$1" | sort
}

# link_sorted cdsort|hfsort: lld's own order, from the calls in train.txt.
link_sorted() {
    call_graph train.txt >train.callgraph
    "${link[@]}" -o "$1" "-Wl,--call-graph-ordering-file=train.callgraph,--call-graph-profile-sort=$1" \
        -Wl,--no-warn-symbol-ordering
}

# seconds COMMAND...: its wall time.
seconds() {
    local start=$EPOCHREALTIME
    "$@" >/dev/null 2>last.log || { cat last.log >&2 && return 1; }
    awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { print end - start }'
}

# paired COMMAND... --vs PEER...: runs the two in turn, and prints the median and range of their ratios.
paired() {
    local ours=() round time peer_time
    while [ "$1" != --vs ]; do
        ours+=("$1")
        shift
    done
    shift
    # Round 0 warms the caches.
    for ((round = 0; round <= rounds; round++)); do
        time=$(seconds "${ours[@]}") && peer_time=$(seconds "$@") || return
        [ "$round" = 0 ] || echo "$time $peer_time"
    done | awk '{ print $1 / $2, $2 }' | sort -g |
        awk '{ r[NR] = $1; s += $2 } END { printf "%.2f (%.2f-%.2f) of %.2f s\n", r[int((NR + 1) / 2)], r[1], r[NR], s / NR }'
}

peak_megabytes() {
    command time -f %M -o peak.txt "$@" >/dev/null 2>&1
    echo $(($(cat peak.txt) * 1024 / 1000000))
}

# The same samples as LLVM's context-sensitive profile, in three forms. PROFILE names one to use instead.
profile_by_lines() {
    if [ -n "${PROFILE:-}" ]; then
        rm -f train.extbinary.recipe
        hotcold convert -q --compress "$PROFILE" -o train.extbinary
    else
        sample_branches
        keep train.extbinary samples.txt -- \
            hotcold convert -q --compress --max-depth=4 --names-from=plain samples.txt -o train.extbinary
    fi
    keep train.txt train.extbinary -- hotcold convert -q train.extbinary -o train.txt
    keep train.md5 train.extbinary -- hotcold convert -q --md5 --compress train.extbinary -o train.md5
}

# Makes `counting`, and from it counted.prof.
profile_by_counters() {
    keep counting plain "$(command -v hotcold)" -- hotcold link -q --instrument -- "${link[@]}" -o counting
    keep counted.prof counting train.args -- with_args train logged counted.log hotcold record -o counted.prof -- ./counting
}

# cpu_seconds COMMAND...: of it and its children, as the median of three runs. Its messages are left in last.log.
cpu_seconds() {
    rm -f cpu.txt
    for _ in 1 2 3; do
        logged last.log command time -f '%U %S' -a -o cpu.txt "$@" || return
    done
    awk '{ print $1 + $2 }' cpu.txt | sort -g | sed -n 2p
}

# Prints hotcold's own peak from last.log, which needs --time-report.
own_peak() {
    sed -n 's/.*peak memory: //p' last.log
}

# debian_source PACKAGE FOLDER: unpacks Debian 12's source of it, without Debian's patches.
debian_source() {
    mkdir -p apt/{sources,lists/partial} "$2"
    sed -e 's/^Types: deb$/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >apt/sources/debian.sources
    local apt=(apt-get -qq -o "Dir::Etc::SourceParts=$PWD/apt/sources" -o Dir::Etc::SourceList=/dev/null -o "Dir::State::Lists=$PWD/apt/lists")
    "${apt[@]}" update && "${apt[@]}" source --download-only "$1/bookworm" && tar xf "$1"_*.orig.tar.*[^c] --strip-components=1 -C "$2"
}

size_ratio() {
    ratio "$(stat -c %s "$1")" "$(stat -c %s "$2")"
}
