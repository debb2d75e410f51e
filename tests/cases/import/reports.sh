#!/bin/bash
# Tables are read by their own shapes, and what perf saw is credited to the right file.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/recording.sh"
. "$root/tests/helpers/profiles.sh"
need gcc clang-19 gprof jq

# counts PROFILE: each function with its samples, the hottest first.
counts() {
    hotcold show -q --format=json "$1" | jq -r '[.profiles[0].hottest[] | select(.samples > 0) | "\(.function)=\(.samples)"] | join(" ")'
}

cat >report.txt <<'END'
# Overhead       Samples  Command   Shared Object      Symbol
# ........  ............  ........  .................  ......
    60.00%           600  worker 3  server             [.] ns::parse<a, 2>
            |
            ---ns::parse<a, 2>
    25.00%           250  worker 3  [kernel.kallsyms]  [k] copy_page
    10.00%           100  7         server             [.] reply
     5.00%            50  server    server             [.] 0x0000000000001234
END
expect_equal "$(counts report.txt)" 'ns::parse<a, 2>=600 reply=100'
grep -v '^#' report.txt >quiet.txt
expect_equal "$(counts quiet.txt)" 'ns::parse<a, 2>=6000 reply=1000'
printf '%s\n' '# Overhead;   Samples;Command;Symbol' ' 70.00% ; 7   ;server ;[.] ns::parse<a, 2>' ' 30.00% ; 3   ;server ;[.] reply' >parted.txt
expect_equal "$(counts parted.txt)" 'ns::parse<a, 2>=7 reply=3'
cat report.txt report.txt >events.txt
expect_error 'events.txt:9: .*another event' hotcold show events.txt

cat >timed.c <<'END'
volatile unsigned long sink;
__attribute__((noinline)) void tick(void) { sink++; }
__attribute__((noinline)) void grind(void) { for (long i = 0; i < 200000000; i++) sink += i; }
int main(void) { for (int i = 0; i < 5000; i++) tick(); grind(); return 0; }
END
gcc -O1 -pg timed.c -o timed && ./timed
gprof timed >gprof.txt
expect_match '^grind=[0-9]+' <(counts gprof.txt)
gprof -q -b timed >graph.txt
expect_error "gprof's call graph" hotcold show graph.txt

printf 'main;parse;lex 31.25\nmain;parse 1.500\nmain;emit 12\n' >time.folded
expect_equal "$(counts time.folded)" 'lex=3125 emit=1200 parse=150'

printf '.text.hot.alpha\n*(.text.beta)\nKEEP(*(".text.gamma"))\n' >sections.txt
expect_equal "$(counts sections.txt | xargs -n1 | sort | xargs)" 'alpha=1 beta=1 gamma=1'
echo '*(.text.alpha .text.b*)' >script.txt
expect_error "script.txt:1: .*section" hotcold show script.txt

printf 'Timerange: all\nevents: Ir\nfl=a.c\nfn=main\n3 10 # entry\ncfn=leaf\ncalls=2\n4 90\nfn=leaf\n9 90\n' >foreign.out
expect_equal "$(counts foreign.out)" 'leaf=90 main=10'

echo 'int receive(int x) { return x * 3; }' | gcc -O2 -fno-pic -xc -c - -o kernel.o
ld -e receive -Ttext=0xffffffff81000000 kernel.o -o image
printf '  app  7 [001] 10.000%s:  1000 cycles:  %s\n' 100 'ffffffff81000000 receive+0x0 ([kernel.kallsyms])' 200 '401136 serve+0x6 (/srv/app)' >mixed.txt
expect_match '^hot.*receive' <(hotcold classify -q -p mixed.txt image)

# LLVM's later version, with an indexed name table and a symbol list of GUIDs. Its sections: summary, names, list, records.
bytes() { printf '%b' "$(printf '\\x%02x' "$@")"; }
word() { bytes $(($1 & 255)) $(($1 >> 8 & 255)) $(($1 >> 16 & 255)) $(($1 >> 24 & 255)) $(($1 >> 32 & 255)) $(($1 >> 40 & 255)) $(($1 >> 48 & 255)) $(($1 >> 56 & 255)); }
printf 'main:50:0\n 1: 50\n' >seed.prof
hotcold convert -q --to=extbinary seed.prof -o seed.bin
{
    head -c 9 seed.bin && bytes 104 && word 3
    for field in 2 $((11 << 32)) 114 19 3 $((1 << 32)) 133 8 32 0 141 9; do word $field; done
    bytes 0 1 1 && word "$(guid other)" && word "$(guid grind)"
    word "$(guid tick)"
    bytes 0 1 50 1 1 0 50 0 0
} >indexed.bin
expect_equal "$(hotcold classify -q --format=tsv -p indexed.bin timed | awk '$5 ~ /^(grind|tick)$/ { print $5, $1 }' | sort | xargs)" 'grind hot tick cold'

# A loader of huge pages copies the code into anonymous memory. The user's settings for perf change nothing.
need_perf
cat >remap.c <<'END'
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
extern char __hot_start[] __attribute__((visibility("hidden"))), __hot_end[] __attribute__((visibility("hidden")));
volatile unsigned long sink;
__attribute__((noinline)) void busy(void) { for (long i = 0; i < 200000000; i++) sink += i; }
int main(void)
{
    const size_t size = __hot_end - __hot_start;
    void *saved = memcpy(malloc(size), __hot_start, size);
    memcpy(mmap(__hot_start, size, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), saved, size);
    mprotect(__hot_start, size, PROT_READ | PROT_EXEC);
    busy();
    return 0;
}
END
echo busy >first.txt
hotcold link -q --align=4K -p first.txt -- gcc -O1 -ffunction-sections remap.c -o remap
printf '[call-graph]\norder = caller\n' >.perfconfig
HOME=$PWD hotcold record -q --with=perf -o remap.prof -- ./remap 2>/dev/null
expect_match '^busy=' <(counts remap.prof)

perf record -q --threads --event=cpu-clock:u -o threads.data -- ./remap
expect_match '^busy=' <(counts threads.data)

# Debug information that cannot give lines is not called absent.
for flag in -gsplit-dwarf -gline-tables-only; do
    clang-19 -O1 -g $flag timed.c -o thin
    expect_status 0 hotcold record --with=perf -o thin.prof -- ./thin
    expect_no_match 'no DWARF' stderr
done

# Attached to a running process, which goes on.
echo 'volatile int sink; int main(void) { for (;;) sink++; }' | gcc -O1 -xc - -o endless
./endless &
process=$!
hotcold record -q --with=perf --pid=$process --duration=1 -o attached.prof 2>stderr || cat stderr
kill $process
expect_match '^main=' <(counts attached.prof)
