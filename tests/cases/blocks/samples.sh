#!/bin/bash
# Timer samples, pseudo-probes and BOLT's profiles all give block counts, and a laid-out program can be sampled again.
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
# shellcheck source=../../helpers/lasting.sh
. "$root/tests/helpers/lasting.sh"
need perf qemu-x86_64 llvm-profgen-19 llvm-profdata-19 clang-22 llvm-profgen-22 llvm-bolt-22 ld.lld-22
perf record -q -o trial.data -- true || skip 'perf may not sample here'

gcc -O2 -DTURNS=20000000 -c "$changing" -o long.o
gcc -no-pie long.o -o shipped
hotcold record -q --with=perf --blocks -o timed.prof -- ./shipped >/dev/null
expect_split timed.prof long.o step digest
expect_match 'estimated the counts of [2-9] functions from timer samples' stderr
# Now the bulky blocks run, in the cold parts.
mv app shipped
perf record -q -e cpu-clock:u -o perf.data -- ./shipped odd >/dev/null
hotcold convert -q --blocks --binary=shipped perf.data -o again.prof
expect_split again.prof long.o
expect_no_match 'warning|stale' stderr
(($(size_of app step) > 200)) || fail "what ran in step.cold is still there"

# probes_in VERSION PROGRAM: each probe, and the instruction that it is on if that is a call.
probes_in() {
    "llvm-profgen-$1" --binary="$2" --show-disassembly-only --show-pseudo-probe --perfscript=/dev/null --output=/dev/null 2>/dev/null |
        awk '/\[Probe\]/ { $1 = $1; if (/Type: (Direct|Indirect)Call/) calls = calls $0; else print; next }
            calls { print calls, $2 ~ /^(call|jmp)/; calls = "" }' | sort
}

# profile_by_probes VERSION PROGRAM PROFILE OPTION...
profile_by_probes() {
    "$root/bench/tools/branch-samples" samples.txt "./$2" >/dev/null
    "llvm-profgen-$1" --perfscript=samples.txt --binary="$2" --output="$3" "${@:4}" 2>/dev/null
}

probes=(-O2 -g -fpseudo-probe-for-profiling -fno-omit-frame-pointer)
for build in '19 -ffunction-sections' '22 -DINLINED' '19 -DEDITED'; do
    read -r version flag <<<"$build"
    "clang-$version" "${probes[@]}" "$flag" -c "$changing" -o probes.o
    gcc -no-pie probes.o -o first
    profile_by_probes "$version" first named.prof
    expect_split named.prof probes.o step
    expect_no_match 'stale|failed the check' stderr
    expect_same <(probes_in "$version" first) <(probes_in "$version" app)
    mv app second
    profile_by_probes "$version" second hashed.prof --use-md5
    expect_split hashed.prof probes.o step
    hotcold link -q --shuffle-blocks=5 -- clang-19 -fuse-ld=lld-22 -Wl,--gc-sections -no-pie probes.o -o shuffled
    expect_same <(probes_in "$version" first) <(probes_in "$version" shuffled)
done
clang-19 "${probes[@]}" -c "$changing" -o unedited.o
expect_status 1 hotcold link --blocks --min-match=95 -p named.prof -- gcc -no-pie unedited.o -o app
expect_match 'counts that still fit the code' stderr
expect_status 0 hotcold link --blocks -p named.prof -- gcc -no-pie unedited.o -o app
expect_match 'left 1 function alone.* step: its counts are stale' stderr

gcc -O2 -c "$changing" -o short.o
gcc -no-pie -Wl,--emit-relocs short.o -o relocs
llvm-bolt-22 relocs -instrument -instrumentation-file="$PWD/run.fdata" -o instrumented >/dev/null 2>&1
./instrumented >/dev/null
expect_match 'format: +BOLT .fdata' <(hotcold show run.fdata)
expect_split run.fdata short.o step digest
expect_no_match stale stderr
gcc -O2 -DEDITED -c "$changing" -o edited.o
expect_status 0 hotcold link --blocks -p run.fdata -- gcc -no-pie edited.o -o app
expect_match 'left 1 function alone.* step: its counts are stale' stderr
printf '1 main 1a 1 step 0 0 10\n1 main zz\n' >bad.fdata
expect_error "bad.fdata:2: expected a line of BOLT's .fdata" hotcold show bad.fdata
