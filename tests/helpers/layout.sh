# shellcheck shell=bash
# For cases that link what hotcold wrote and read the addresses. Source it after harness.sh.
# shellcheck disable=SC2154 # harness.sh sets root and work, and the case sets inputs

lisp=$root/fixtures/lisp

# lisp_objects NAME CC [FLAG...]: copies the fixture's objects, compiled that way, into the current folder.
lisp_objects() {
    local folder
    folder=$(cached "core-lisp-$1" "$lisp"/*.[ch] -- "${@:2}" -c "$lisp"/*.c)
    cp "$folder"/*.o .
}

# expect_lisp_runs [QEMU...] PROGRAM
expect_lisp_runs() {
    "$@" "$lisp/train.lisp" | cmp - "$lisp/train.out" || fail "$* gave the wrong output"
}

# use_linker NAME PATH: from now on, gcc's -fuse-ld=NAME runs that linker.
use_linker() {
    mkdir -p "$work/linkers"
    ln -sf "$(command -v "$2")" "$work/linkers/ld.$1"
    [[ $PATH == "$work/linkers":* ]] || PATH=$work/linkers:$PATH
    export COMPILER_PATH=$work/linkers
}

# Prints a GNU ld that has --section-ordering-file: $HOTCOLD_NEW_LD, the one that scripts/setup installs, or the one on PATH.
find_new_ld() {
    local ld=${HOTCOLD_NEW_LD:-$root/build/new-tools/bin/x86_64-conda-linux-gnu-ld.bfd}
    [ -x "$ld" ] || ld=${HOTCOLD_NEW_LD:-ld.bfd}
    [[ $("$ld" --help) == *--section-ordering-file* ]] && command -v "$ld"
}

# link_as_told LINKER CC ARG...: runs CC with the flags that the summary in ./stderr gives for that linker.
link_as_told() {
    local flags
    flags=$(sed -nE "s/^hotcold: link with [^:]*\\b$1\\b[^:]*: //p" stderr)
    [ -n "$flags" ] || fail "no flags for $1 in: $(cat stderr)"
    [[ $flags != no\ * ]] || flags=
    xargs "${@:2}" <<<"$flags" 2>link.err || fail "the link failed: $(cat link.err)"
    expect_no_match . link.err
}

# profile NAME:COUNT...: prints a profile in which each function has one line with that count.
profile() {
    local entry
    for entry; do
        printf '%s:%s:%s\n 1: %s\n' "${entry%:*}" "${entry##*:}" "${entry##*:}" "${entry##*:}"
    done
}

# expect_classes 'NAME=CLASS/REASON...' ARG...: what `hotcold classify ARG...` says of each function, in input order.
expect_classes() {
    local wanted found
    expect_status 0 hotcold classify --format=tsv "${@:2}"
    for wanted in $1; do
        found=$(awk -F'\t' -v name="${wanted%=*}" '$5 == name { print $1 "/" $2 }' stdout | paste -sd,)
        expect_equal "${wanted%=*}=$found" "$wanted"
    done
}

# class_runs BINARY TSV: the classes of the functions by address, a word for each run, such as "hot neutral cold".
# Start-up code and main are left out unless hot, since each linker has its own place for them.
class_runs() {
    readelf -sW "$1" | awk -F'\t' '
        NR == FNR { if ($1 == "hot" || $6 !~ /^\.(text\.startup|text\.exit|init|fini)/) class[$5] = $1; next }
        { split($0, word, " ") }
        word[4] == "FUNC" && word[8] in class { print word[2], class[word[8]] }' "$2" - |
        sort | cut -d' ' -f2 | uniq | paste -sd' '
}

# expect_grouped BINARY TSV: hot code is contiguous, and so is cold.
expect_grouped() {
    local runs
    runs=$(class_runs "$1" "$2")
    [ "$(tr ' ' '\n' <<<"$runs" | grep -v neutral | sort | paste -sd' ')" = "cold hot" ] || fail "$1 is laid out as: $runs"
}

# section_of BINARY FUNCTION: the name of the section that holds each function so called, by address.
section_of() {
    objdump -t "$1" | awk -v name="$2" '$NF == name && / F / { sub(/\t.*/, ""); print $1, $NF }' | sort | cut -d' ' -f2 |
        paste -sd' '
}

# hot_order BINARY TSV: the hot functions by address.
hot_order() {
    address_order "$1" "$(awk -F'\t' '$1 == "hot" { print $5 }' "$2" | paste -sd'|')" | grep . ||
        fail "$1 has no hot functions"
}

# address_of BINARY SYMBOL, in decimal.
address_of() {
    local hex
    hex=$(readelf -sW "$1" | awk -v name="$2" '$8 == name && !seen++ { print $2 }')
    [ -n "$hex" ] || fail "$1 lacks $2"
    echo $((16#$hex))
}

# in_every_layout CHECK CC OPTION...: links the array $inputs by each mechanism, giving hotcold those options,
# runs the program, and calls CHECK PROGRAM. The program is named after the mechanism.
in_every_layout() {
    local check=$1 cc=$2 linker
    shift 2
    need ld.lld-19 ld.gold mold
    use_linker lld ld.lld-19
    for linker in bfd lld; do
        expect_status 0 hotcold script --linker=$linker -o layout.ld "$@" "${inputs[@]}"
        link_and_check "${linker/bfd/GNU ld}" "script-$linker" "${inputs[@]}"
    done
    for linker in lld gold; do
        expect_status 0 hotcold order --linker=$linker -o layout.order "$@" "${inputs[@]}"
        link_and_check $linker "order-$linker" "${inputs[@]}"
    done
    if linker=$(find_new_ld); then
        use_linker bfd "$linker"
        expect_status 0 hotcold order --linker=bfd -o layout.order "$@" "${inputs[@]}"
        link_and_check 'GNU ld' order-bfd "${inputs[@]}"
        rm "$work/linkers/ld.bfd"
    fi
    expect_status 0 hotcold rename --in-place "$@" "${inputs[@]}"
    for linker in bfd gold lld mold; do
        link_and_check "${linker/bfd/GNU ld}" "rename-$linker" -fuse-ld=$linker "${inputs[@]}"
    done
    hotcold rename -q --undo --in-place "${inputs[@]}"
}

link_and_check() {
    echo "linking $2" >&2
    link_as_told "$1" "$cc" "${@:3}" -o "$2"
    "./$2" || fail "$2 exited with status $?"
    "$check" "$2"
}

# expect_together BINARY MEMBERS OTHERS: no function that matches OTHERS lies between two that match MEMBERS.
expect_together() {
    local name runs
    runs=$(for name in $(address_order "$1" "$2|$3"); do
        if [[ $name =~ ^($2)$ ]]; then echo in; else echo out; fi
    done | uniq | grep -c in) || true
    [ "$runs" = 1 ] || fail "$1 does not keep /$2/ together: $(address_order "$1" "$2|$3")"
}

# worst_team BINARY: the most pages on which the functions tTEAM_MEMBER of one team start.
worst_team() {
    readelf -sW "$1" | awk '$8 ~ /^t[0-9]+_/ { split($8, name, "_"); page[name[1] " " substr($2, 1, 13)] = 1 }
        END { for (key in page) { split(key, part, " "); if (++pages[part[1]] > most) most = pages[part[1]] }
              print most }'
}
