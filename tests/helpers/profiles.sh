# shellcheck shell=bash
# For cases about the profile formats. Source it after harness.sh.
# shellcheck disable=SC2154,SC2034 # harness.sh sets root, and the cases use these

# Small text profiles, each exactly as `hotcold convert` writes it.
profiles=$root/tests/profiles

# expect_text WANTED ARG...: what `hotcold convert ARG...` prints. WANTED has \n for each line end.
expect_text() {
    printf '%b' "$1" >wanted
    expect_status 0 hotcold convert "${@:2}"
    expect_same stdout wanted
}

# llvm_merge VERSION ARG...
llvm_merge() {
    "llvm-profdata-$1" merge --sample "${@:2}"
}

# guid NAME: as text profiles spell it, worked out without hotcold.
guid() {
    printf %s "$1" | md5sum | sed -E 's/^(..)(..)(..)(..)(..)(..)(..)(..).*/\8\7\6\5\4\3\2\1/; s/^0*/0x/'
}

# patch_byte FILE OFFSET VALUE
patch_byte() {
    printf '%b' "\\0$(printf %o "$3")" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# section_field INDEX FIELD: the offset in an extbinary of a field of the section table.
section_field() {
    local -A offsets=([type]=0 [common_flags]=8 [flags]=12 [offset]=16 [size]=24)
    echo $((18 + 32 * $1 + offsets[$2]))
}

# random_profile SEED RECORDS flat|nested|contexts: over the functions f0 to f39. Some records come more than once.
random_profile() {
    awk -v state="$1" -v records="$2" -v shape="$3" '
        function pick(n) { state = (state * 48271 + 11) % 2147483647; return int(state / 7) % n }
        function name() { return "f" pick(1 + pick(40)) }
        function site() { return pick(12) (pick(4) ? "" : "." (1 + pick(3))) }
        function body(indent,    lines, text, count, inner, total) {
            for (lines = 1 + pick(6); lines > 0; lines--) {
                count = pick(2 ^ pick(21))
                if (shape == "nested" && length(indent) < 5 && pick(4) == 0) {
                    inner = body(indent " ")
                    count = last_total
                    text = text indent site() ": " name() ":" count "\n" inner
                } else {
                    text = text indent site() ": " count (pick(3) ? "" : " " name() ":" count) "\n"
                }
                total += count
            }
            last_total = total
            return text
        }
        BEGIN {
            for (; records > 0; records--) {
                key = name()
                for (depth = shape == "contexts" ? pick(4) : 0; depth > 0; depth--)
                    key = name() ":" site() " @ " key
                text = body(" ")
                printf "%s:%d:%d\n%s", shape == "contexts" ? "[" key "]" : key, last_total, pick(1 + last_total), text
            }
        }'
}

# expect_llvm_summary VERSION PROFILE: the totals, and the count at each cutoff, are llvm-profdata's.
expect_llvm_summary() {
    "llvm-profdata-$1" show --sample --detailed-summary --function=none "$2" | awk '
        /^Total functions:/ { functions = $NF }
        /^Total number of blocks:/ { counts = $NF }
        /^Total count:/ { print functions, counts, $NF }
        / with count >= / { for (i = 1; $i != ">="; i++); print $(i + 1), $1; least[++n] = $(i + 1) }
        END { print least[12], least[16] }' >llvm.summary
    hotcold show --cutoffs --top=0 "$2" | awk '
        $1 == "functions:" { functions = $2 }
        $1 == "counts:" { counts = $2 }
        $1 == "total" { print functions, counts, $3 }
        $2 == "threshold:" { threshold[$1] = $3 }
        $1 ~ /%$/ { print $2, $3 }
        END { print threshold["hot"], threshold["cold"] }' >our.summary
    [ "$(wc -l <our.summary)" = 18 ] || fail "no summary of $2"
    # LLVM lets the total wrap where ours saturates, so then only the thresholds are compared.
    if grep -q ' 18446744073709551615$' <(head -n 1 our.summary); then
        sed -i '$!d' our.summary llvm.summary
    fi
    cmp -s our.summary llvm.summary || fail "the summary of $2 is not LLVM $1's: $(diff our.summary llvm.summary)"
}

# expect_llvm_round_trip VERSION PROFILE: LLVM sees the same in each form that we write, and we in each that it writes.
expect_llvm_round_trip() {
    local form options=()
    [ "$1" != 22 ] || options=(--extbinary-write-vtable-type-prof)
    llvm_merge "$1" --text "$2" -o llvm.wanted
    hotcold convert -q "$2" -o our.wanted
    for form in --to=text --compress; do
        hotcold convert -q "$form" "$2" -o ours
        llvm_merge "$1" --text ours -o llvm.got
        expect_same llvm.got llvm.wanted
    done
    hotcold convert llvm.got -o our.got
    expect_same our.got our.wanted

    hotcold convert -q --md5 --to=extbinary "$2" -o ours
    llvm_merge "$1" --extbinary --use-md5 "${options[@]}" "$2" -o theirs
    # LLVM's own extbinary drops some attributes, and it orders equal counts by their place in the file.
    for form in ours theirs; do
        llvm_merge "$1" --text "$form" -o - | grep -v '!Attributes' | tr ' ' '\n' | sort >"$form.words"
    done
    expect_same ours.words theirs.words
}
