#!/bin/bash
# PIE, static and shared outputs of all four linkers, before and after a layout; folding; fragments; Thumb.
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
. "$root/tests/helpers/layout.sh"
. "$root/tests/helpers/audit.sh"
need gcc ld.gold ld.lld-19 mold arm-linux-gnueabihf-gcc qemu-arm

use_linker lld ld.lld-19
lisp_objects gcc-pic-g gcc -O2 -g -fPIC -ffunction-sections
# Each object gets two pages of code that never runs, so that a plain link is plainly scattered.
for object in ./*.o; do
    functions "idle_$(basename "$object" .o):8192" | as --noexecstack -o "${object%.o}_idle.o"
done
hotcold rename -q -p "$lisp/lisp.prof" --output-dir=renamed ./*.o
apply_line=$(grep -n '^[a-z].*[ *]apply(' "$lisp/eval.c" | cut -d: -f1)

for linker in bfd gold lld mold; do
    keep=-Wl,-z,keep-text-section-prefix
    [[ $linker == lld || $linker == mold ]] || keep=-pipe
    for kind in pie static shared; do
        gcc -fuse-ld=$linker -$kind ./*.o -o plain-$linker-$kind
        gcc -fuse-ld=$linker -$kind $keep renamed/*.o -o good-$linker-$kind
        [ $kind = shared ] || expect_lisp_runs ./good-$linker-$kind

        expect_status 1 hotcold audit --check --format=tsv -p "$lisp/lisp.prof" plain-$linker-$kind
        expect_equal "$(figures verdict)" scattered
        expect_match '=stranded' <(faults)

        audit --check -p "$lisp/lisp.prof" good-$linker-$kind ./*.o
        expect_equal "$linker $kind $(figures verdict) $(faults)" "$linker $kind well-placed "
        expect_whole_text good-$linker-$kind
        expect_equal "$(($(cell apply address))) $(sources apply)" "$(address_of good-$linker-$kind apply) eval.c:$apply_line"
    done
done

# GNU ld puts cold code first, in the one .text, and that is no fault. A fragment is cold though its function is hot.
audit -p "$lisp/lisp.prof" good-bfd-pie
[ "$(address_of good-bfd-pie fail)" -lt "$(address_of good-bfd-pie apply)" ] || fail "cold code is not first"
expect_equal "$(figures verdict) $(cell apply section) $(cell apply class)" 'well-placed .text hot'
expect_equal "$(cell apply.cold class) $(cell apply.cold reason) $(sources apply.cold)" "cold fragment eval.c:$apply_line"

# gold puts the functions of an order file last.
expect_status 0 hotcold order --linker=gold -p "$lisp/lisp.prof" -o gold.order ./*.o
link_as_told gold gcc ./*.o -o ordered
audit --check -p "$lisp/lisp.prof" ordered ./*.o
expect_equal "$(figures verdict)" well-placed

# Folded functions count once, under the name that has the samples, and with that one's source.
mkdir folded
cat >folded/twins.c <<'END'
int kept(int x) { return x * 77 + 3; }
int busy(int x) { return x * 77 + 3; }
int rare(int x) { return x * 77 + 3; }
int main(int count, char **words) { return kept(count) + busy(count) + rare(count) - 240; }
END
gcc -g -ffunction-sections -c folded/twins.c -o folded/twins.o
profile busy:5000000 rare:1 main:900000 >p
for linker in gold lld mold; do
    gcc -fuse-ld=$linker -Wl,--icf=all folded/twins.o -o icf-$linker
    ./icf-$linker
    expect_equal "$(address_of icf-$linker kept)" "$(address_of icf-$linker busy)"
    audit --check -p p icf-$linker folded/twins.o
    expect_equal "$(cell busy class) $(cell busy samples) $(sources busy kept rare) $(faults)" 'hot 5000001 twins.c:2 '
    expect_equal "$(awk -F'\t' '$1 == "alias" && $4 == "busy" { print $3 }' stdout | sort | paste -sd' ')" 'kept rare'
    expect_whole_text icf-$linker
done

# A Thumb symbol's value is its address plus one.
mkdir thumb
cd thumb
write_sample
arm-linux-gnueabihf-gcc -O1 -g -mthumb -ffunction-sections one.c two.c -o thumb
qemu-arm -L /usr/arm-linux-gnueabihf ./thumb
expect_places thumb thumb
expect_equal "$(($(cell host address) | 1)) $(($(cell host address) % 2))" "$(address_of thumb host) 0"
expect_whole_text thumb
