#!/bin/bash
# The terminal report, the baseline, and input that cannot be audited.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
. "$root/tests/helpers/audit.sh"
need gcc

lay_out before _ZN2ns4busyEi:64 idle1:69936 h{1..9}:64 idle2:69424 s1:64 i1:4032 s2:64 i2:4032 s3:64 i3:4032 s4:64 \
    i4:4032 s5:64 i5:4032 s6:64 i6:4032
lay_out after _ZN2ns4busyEi:64 h{1..9}:64 s{1..6}:64 idle1:69936 idle2:69424 i{1..6}:4032
profile _ZN2ns4busyEi:3000 h{1..9}:1000 s1:600 s2:500 s3:400 s4:300 s5:200 s6:100 _Z7removedv:5000 dropped:900 >p
expect_status 0 hotcold audit -p p --hot-count=100 before
diff - stdout <<'END'
Already fits the caches: hot code covers 8 pages of 4 KiB and needs 1 (spread 8.00).
It is only 1.0 KiB, so expect little from a layout.
The profile looks stale: 29.5% of its samples are in code that is gone.

heat    |#............................#*............................*.*.**.*.+.|
        0x200000   . none  : some  + >0.1%  * >1%  # >10% of samples    0x2282e0

class               functions    bytes  samples
  hot                      16    1,024   100.0%
  neutral                   8  163,552     0.0%
  cold                      0        0     0.0%
  padding, unnamed          0        0     0.0%
section             functions    bytes  samples
  .text                    24  164,576   100.0%
total text                 24  164,576   100.0%

pages (fewest possible)  50% of samples      90%      99%  calls crossing
  4 KiB                           1 (1)    4 (1)    7 (1)        no calls
  64 KiB                          1 (1)    3 (1)    3 (1)        no calls
  2 MiB                           1 (1)    1 (1)    1 (1)        no calls

misplaced: 7 hot stranded
   cost  fault     bytes  function       source
  21.3%  stranded     64  ns::busy(int)  -
   4.3%  stranded     64  s1             -
   3.5%  stranded     64  s2             -
   2.8%  stranded     64  s3             -
   2.1%  stranded     64  s4             -
   2.1%              128  and 2 more

profile: 70.5% of samples matched, 0.0% inlined, 0.0% external, 29.5% gone
  gone: removed() (25.0%), dropped (4.5%)
END

expect_status 0 hotcold audit -p p --hot-count=100 --top=7 before
expect_match ' stranded +64 +s6 ' stdout
expect_no_match 'and [0-9]+ more' stdout

# Colour adds nothing that the plain text lacks.
hotcold audit -p p before >plain
hotcold audit -p p --color=always before >coloured
expect_match $'\e\\[' coloured
sed $'s/\e\\[[0-9;]*m//g' coloured | expect_same - plain

expect_status 0 hotcold audit -p p --hot-count=100 --check --baseline=before after
expect_match '^Well placed: hot code covers 1 page ' stdout
expect_match '^Better than before, whose hot code covers 8 pages' stdout
expect_match '^before +\|#\.+#' stdout
expect_match '^after +\|#\.{69}\|$' stdout
expect_match '^  4 KiB +1 -> 1 \(1\) +[0-9] -> 1 \(1\) +7 -> 1 \(1\)' stdout
expect_match '^misplaced: none \(before: 7 hot stranded\)' stdout
expect_status 1 hotcold audit -p p --hot-count=100 --check --baseline=after before
expect_match '^Worse than after' stdout
expect_status 0 hotcold audit -p p --baseline=after after
expect_match '^About the same as after' stdout

# One screen, however many sections and however long the names.
long=$(printf 'x%.0s' {1..300})
entries=() counts=()
for i in {1..30}; do
    entries+=("_Z302$long$((i + 10))v:64:.$long$i" "c$i:64:.$long$i" "idle$i:8192:.$long$i")
    counts+=("_Z302$long$((i + 10))v:1000000" "gone$long$i:500000" "c$i:1")
done
lay_out wide "${entries[@]}"
profile "${counts[@]}" >wide.prof
expect_status 0 hotcold audit -p wide.prof --baseline=wide wide
(($(wc -l <stdout) <= 40 && $(wc -L <stdout) <= 100)) || fail "more than a screen: $(cat stdout)"

# The samples of a function that another file defines are neither here nor gone.
echo 'int puts(const char *); int main(void) { return puts("") < 0; }' | gcc -xc - -o dynamic
profile main:600 puts:400 >external
expect_status 0 hotcold audit -p external dynamic
expect_match '^profile: 60.0% of samples matched, 0.0% inlined, 40.0% external, 0.0% gone$' stdout

strip after -o stripped
echo 'void h1(void) {}' | gcc -shared -s -xc - -o stripped.so
for file in stripped stripped.so; do
    expect_error "$file: has no symbol table; .*link without -s.*--debug-file" hotcold audit -p p $file
done
expect_error 'stripped: has no symbol table' hotcold audit -p p --baseline=stripped after
expect_error 'after.o: not an executable or shared library' hotcold audit -p p after.o
expect_error 'after.o: not an executable or shared library' hotcold audit -p p --baseline=after.o after
expect_error 'absent' hotcold audit -p p --baseline=absent after
expect_error 'no binary given' hotcold audit -p p
expect_error 'matches no function in dynamic' hotcold audit -p p -o report dynamic
expect_error 'matches no function in dynamic' hotcold audit -p p -o report --baseline=dynamic after
[ ! -e report ] || fail "a report was written"
head -c 5000 after >truncated
expect_error 'error: truncated: ' hotcold audit -p p truncated
for victim in after before; do
    expect_error "$victim" hotcold audit -p p --baseline=before -o $victim after
done
expect_status 0 hotcold audit -p p after before
expect_match 'before: ignored, since it is linked; .*--baseline' stderr
