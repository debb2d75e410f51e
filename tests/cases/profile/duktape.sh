#!/bin/bash
# Duktape with llvm-profgen's five kinds of profile, against where clang itself placed each function.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need_samples
need clang-19 c++filt
[ -e /usr/share/duktape/duktape.c ] || missing duktape-dev
workload=$samples/workloads/duktape

sources=(/usr/share/duktape/duk{tape.c,tape.h,_config.h} "$workload/run.c")
inputs=("${sources[@]}" "$(command -v clang-19)")

compile() {
    cp "${sources[@]}" . &&
        clang-19 -O2 -g -ffunction-sections "$@" -fno-omit-frame-pointer -fno-optimize-sibling-calls -c duktape.c run.c
}

# With probes, clang mangles the names of statics.
plain_names() {
    sed 's/\.__uniq\.[0-9]*//' | c++filt -p
}

# hot_by_clang PROFILE FLAG. The recorded placement is for the first run, which three of the profiles come from.
hot_by_clang() {
    local folder
    if [[ $1 == cs.* || $1 == nested.* ]]; then
        awk '$1 == "hot" { print $2 }' "$workload/clang-placement.tsv"
    else
        folder=$(cached "duktape-using-$1" "${inputs[@]}" "$workload/$1" -- compile "$2" "-fprofile-sample-use=$workload/$1")
        readelf -SW "$folder/duktape.o" | sed -n 's/.* \.text\.hot\.\([^ ]*\).*/\1/p' | plain_names
    fi
}

for profile in cs.extbinary cs.md5.extbinary nested.proftext no-stacks.proftext probe.cs.extbinary; do
    flag=-fdebug-info-for-profiling
    [[ $profile != probe.* ]] || flag=-fpseudo-probe-for-profiling
    cp "$(cached "duktape$flag" "${inputs[@]}" -- compile $flag)"/*.o .
    hotcold classify -q -p "$workload/$profile" --min-match=99 --format=tsv duktape.o run.o >"$profile.tsv"
    expect_status 0 hotcold script -p "$workload/$profile" -o "$profile.ld" duktape.o run.o
    link_as_told 'GNU ld' clang-19 duktape.o run.o -lm -o duk
    expect_equal "$(./duk "$workload/train.js")" 26786
    expect_match '^hot neutral( cold)?$' <(class_runs duk "$profile.tsv")

    hot_by_clang $profile $flag >clang.hot
    read -r known hot cold < <(plain_names <"$profile.tsv" | awk -F'\t' '
        NR == FNR { by_clang[$1] = 1; next }
        $5 in by_clang { known++; class[$1]++ }
        END { print known + 0, class["hot"] + 0, class["cold"] + 0 }' clang.hot -)
    echo "$profile: of $known that clang calls hot, $hot are hot and $cold cold" >&2
    ((known > 40 && 10 * hot >= 9 * known && cold == 0)) || fail "$profile disagrees with clang"
    expect_no_match '^cold.*duk_handle_safe_call' "$profile.tsv"
done
expect_same cs.extbinary.tsv cs.md5.extbinary.tsv
expect_same cs.extbinary.ld cs.md5.extbinary.ld
