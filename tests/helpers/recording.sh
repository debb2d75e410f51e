# shellcheck shell=bash
# For cases that run a profiler. Source it after harness.sh.
# shellcheck disable=SC2154,SC2034 # harness.sh sets root and work, and the cases use these

# shellcheck source=layout.sh
. "$root/tests/helpers/layout.sh"
# shellcheck source=profiles.sh
. "$root/tests/helpers/profiles.sh"

need gcc
# perf keeps copies of files in ~/.debug, and valgrind may ask a server for symbols.
export HOME=$work TMPDIR=$work/tmp DEBUGINFOD_URLS=
mkdir "$TMPDIR"

# Enough turns of a loop for dozens of timer samples on any machine.
long_run=20000000

# No package can grant the right to sample, so without it a case is skipped.
need_perf() {
    need perf
    perf_record -o trial.data true >/dev/null 2>&1 || skip "perf may not sample here"
}

perf_record() {
    perf record --quiet --no-bpf-event --event=cpu-clock:u --freq=9973 "$@"
}

# build_app NAME CC FLAG...: `NAME TURNS [STATUS]` turns one loop in each of leaf, in_thread, in_child and libwork.so.
build_app() {
    cat >app.c <<'END'
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
void in_library(long turns);
volatile long sink;
static inline __attribute__((always_inline)) void spin(long turns)
{
    for (long i = 0; i < turns; i++)
        sink += i;
}
__attribute__((noinline)) void leaf(long turns)
{
    spin(turns);
}
__attribute__((noinline)) void middle(long turns)
{
    for (int i = 0; i < 10; i++)
        leaf(turns / 10);
    sink++;
}
__attribute__((noinline)) void *in_thread(void *turns) { spin(*(long *)turns); return NULL; }
__attribute__((noinline)) void in_child(long turns) { spin(turns); }
__attribute__((noinline)) void never(void) { sink = 7; }
int main(int argc, char **argv)
{
    long turns = atol(argv[1]);
    middle(turns);
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, &turns);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        in_child(turns);
        _exit(0);
    }
    wait(NULL);
    in_library(turns);
    return argc > 2 ? atoi(argv[2]) : 0;
}
END
    echo 'volatile long total; void in_library(long turns) { while (turns--) total++; }' >library.c
    [ -e libwork.so ] || gcc -O2 -fPIC -shared library.c -o libwork.so
    "${@:2}" -O2 -ffunction-sections -c app.c -o "$1.o"
    link_app "$1.o" "$1" "${@:2}"
}

# link_app OBJECT OUTPUT COMMAND...
link_app() {
    "${@:3}" "$1" -pthread -L. -lwork -Wl,-rpath,"$work" -o "$2"
}

# busy_functions PROFILE: which of the app's four loops have samples, on one line.
busy_functions() {
    hotcold convert -q "$1" | grep '^[^ ]' | grep -Eow 'leaf|in_thread|in_child|in_library' | sort -u | paste -sd' '
}
all_busy='in_child in_library in_thread leaf'

# record_of PROFILE CONTEXT: that record's lines, joined by '|'.
record_of() {
    hotcold convert -q "$1" | awk -v header="[$2]:" '/^[^ ]/ { wanted = index($0, header) == 1 } wanted' | paste -sd'|'
}

# samples_of FUNCTION PROFILE, and entries_of: as `hotcold show` sums them over all contexts.
samples_of() {
    hotcold show -q --top=1000 "$2" | awk -v name="$1" '$1 ~ /%$/ && $4 == name { print $2 }'
}

entries_of() {
    hotcold show -q --top=1000 "$2" | awk -v name="$1" '$1 ~ /%$/ && $4 == name { print $3 }'
}

# expect_llvm_reads PROFILE: llvm-profdata takes it as context-sensitive, and drops nothing.
expect_llvm_reads() {
    local version
    hotcold convert -q "$1" | grep -v '^# hotcold: ' >llvm.wanted
    for version in 19 22; do
        need llvm-profdata-$version
        llvm_merge $version --text "$1" -o llvm.text
        expect_match '^\[' llvm.text
        hotcold convert -q llvm.text -o llvm.got
        expect_same llvm.got llvm.wanted
    done
}

# branch_samples PERIOD OUTPUT PROGRAM ARG...: what `perf script -F ip,brstack` would print on hardware with branch records.
branch_samples() {
    need qemu-x86_64
    only_x86_64
    PERIOD=$1 "$root/bench/tools/branch-samples" "${@:2}"
}
