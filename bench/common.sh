# shellcheck shell=bash
# What the benchmarks share. Each works in one workload's folder, and keeps what it has built there.
set -euo pipefail
export LC_ALL=C

bench=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
PATH=$bench/../build:$bench/tools:$PATH
rounds=${ROUNDS:-7}
# shellcheck disable=SC2034 # for the scripts that source this
link=(clang++-19 -fuse-ld=lld-22 @link.rsp)

say() {
    echo "bench: $*" >&2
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
