#!/bin/bash
# What each tool makes of a frame in f.cold, as docs/blocks.md lists it. No symbol is exported for the sake of a name.
# shellcheck disable=SC2154 # link.sh sets linkers
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/blocks.sh
. "$root/tests/helpers/blocks.sh"
need clang-19 gdb lldb-19 addr2line strip

cat >program.c <<'EOF'
#include <execinfo.h>
#define F __attribute__((noinline))
volatile int sink;
F void report(void)
{
    void *frames[16];
    backtrace_symbols_fd(frames, backtrace(frames, 16), 1);
    sink = 0;
}
F int work(int x)
{
    if (x == 1000) {
        report(); /* line 13 */
        sink = 2; sink = x; sink = 3; sink = x;
    }
    return x + sink;
}
int main(int argc, char **argv)
{
    for (int i = 0; i < 999 + argc; i++)
        sink = work(i) < 0;
    return 0;
}
EOF

exports() {
    nm -D --defined-only "$1" | cut -d' ' -f2-
}

# names: those of the program's own frames in what backtrace_symbols gave, with ? for none.
names() {
    sed -nE 's/^\.[^(]*\(([^+]*)\+.*/\1/p' | sed 's/^$/?/' | paste -sd' '
}

for compiler in gcc clang-19; do
    for version in 4 5; do
        $compiler -O2 -gdwarf-$version -fPIE -c program.c
        for linker in "${linkers[@]}"; do
            link=(gcc -fuse-ld="$linker" -pie -rdynamic program.o)
            "${link[@]}" -o plain
            hotcold link -q --instrument -- "${link[@]}" -o counting
            hotcold record -q -o counts.prof -- ./counting
            hotcold link -q --blocks -p counts.prof -- "${link[@]}" -o split
            expect_same <(exports plain) <(exports split)

            ./split rare >frames
            expect_equal "$(./plain rare | names)" 'report work main _start'
            expect_equal "$(names <frames)" 'report ? main _start'
            offset=$(sed -nE '2s/.*\(\+(0x[0-9a-f]+)\).*/\1/p' frames)
            call=$(printf %x $((offset - 1)))
            expect_equal "$(addr2line -fse split "$call" | paste -sd' ' | cut -d' ' -f1,2)" 'work program.c:13'

            gdb "${gdb_options[@]}" -ex 'break report' -ex 'run rare' -ex backtrace ./split >gdb.log 2>&1
            expect_match '^#1 .* in work \(x=.*program\.c:13$' gdb.log
            expect_match '^#2 .* in main ' gdb.log

            strip -g split -o bare
            expect_equal "$(addr2line -fe bare "$call" | head -n 1)" work.cold
        done

        # lldb 19 reads a split function's variables. Without DWARF, it also unwinds through it.
        hotcold link -q --blocks -p counts.prof -- gcc -pie program.o -o split
        lldb-19 -x -b -o 'settings set target.disable-aslr false' -o 'b work' -o run split >lldb.log 2>&1
        expect_match 'frame #0: .*`work\(x=0\) at program\.c' lldb.log
        strip -g split
        lldb-19 -x -b -o 'settings set target.disable-aslr false' -o 'b report' -o 'run rare' -o bt split >lldb.log 2>&1
        expect_equal "$(sed -nE 's/.*frame #[1-9].* split`([^ ]+).*/\1/p' lldb.log | paste -sd' ')" 'work.cold main _start'
    done
done
