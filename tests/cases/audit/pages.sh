#!/bin/bash
# The page counts, against a second computation from readelf and the profile; calls that cross a page.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
. "$root/tests/helpers/audit.sh"
need gcc

# Prints "USED FEWEST" for each page size and share, the slow way, and then the hot pages and those needed.
count_pages() {
    local name count address size page
    readelf -sW "$1" | awk '$4 == "FUNC" { print $8, $2, $3 }' | sort | join - <(sort counts) |
        while read -r name address size count; do
            echo "$((16#$address)) $((size)) $count $name"
        done >sampled
    for page in 4096 65536 2097152; do
        awk -v page=$page '{ for (at = $1; at < $1 + $2; at += 16) held[int(at / page)] += $3 * 16 / $2 }
            END { for (p in held) printf "%.6f 1\n", held[p] }' sampled | sort -rn | shares 1 >used
        awk '{ printf "%.9f %d\n", $3 * 16 / $2, $2 / 16 }' sampled | sort -rn | shares $((page / 16)) | paste -d' ' used -
    done
    awk '$3 >= 1000 { bytes += $2; for (at = $1; at < $1 + $2; at += 16) if (!seen[int(at / 4096)]++) pages++ }
        END { print pages, int((bytes + 4095) / 4096) }' sampled
}

# shares UNIT: reads "WEIGHT REPEATS", heaviest first, and prints how many UNITs of items hold 50, 90 and 99%.
shares() {
    awk -v unit="$1" '{ weight[NR] = $1; repeats[NR] = $2; total += $1 * $2 }
        END { split("50 90 99 101", share, " "); next_share = 1
              for (i = 1; i <= NR; i++) for (k = 0; k < repeats[i]; k++) {
                  held += weight[i]; items++
                  for (; held >= total * share[next_share] / 100; next_share++) print int((items + unit - 1) / unit) } }'
}

for seed in 1 2 3; do
    RANDOM=$seed
    entries=() counts=()
    for i in {1..200}; do
        # Mostly small, with a few that span many pages, and idle ones that push the rest over 2 MiB borders.
        entries+=("f$i:$((16 * (RANDOM % 12 ? 1 + RANDOM % 60 : 1 + RANDOM % 6000)))")
        ((RANDOM % 3)) || counts+=("f$i:$((1 + RANDOM % 900 * (RANDOM % 4 ? 1 : 300)))")
        ((i % 30)) || entries+=("idle$i:$((16 * (40000 + RANDOM)))")
    done
    lay_out random "${entries[@]}"
    profile "${counts[@]}" >p
    printf '%s\n' "${counts[@]/:/ }" >counts
    audit -p p --hot-count=1000 random
    expect_equal "$(figures pages.size_{4k,64k,2m}.p{50,90,99}.{used,fewest} hot.{pages,needed_pages})" \
        "$(count_pages random | paste -sd' ')"
    expect_whole_text random
done

# Of 1,000 calls, 600 stay in the page, 300 go to the next, and 100 to another 64 KiB.
cat >calls.c <<'END'
void near(void), next(void), far(void);
__attribute__((aligned(65536))) void caller(void) { near(); next(); far(); }
void near(void) {}
__attribute__((aligned(4096))) void next(void) {}
__attribute__((aligned(65536))) void far(void) {}
END
gcc -fno-toplevel-reorder -c calls.c
ld.bfd -e caller -Ttext=0x200000 calls.o -o calls
printf 'caller:1000:1\n 1: 600 near:600\n 2: 300 next:300\n 3: 100 far:100\n' >p
audit -p p calls
expect_equal "$(figures calls pages.size_{4k,64k,2m}.calls_crossing)" '1000 0.400000 0.100000 0.000000'

# A call that is not in the code, as through a pointer, may come from any byte of the caller.
lay_out indirect callee:1024 caller:12288
printf 'caller:1000:1\n 1: 1000 callee:1000\n' >p
audit -p p indirect
expect_equal "$(figures calls pages.size_4k.calls_crossing)" '1000 0.750000'
