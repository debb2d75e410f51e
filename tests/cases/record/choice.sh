#!/bin/bash
# Which sampler record takes, and what it says when one is missing or refuses. Those that refuse are mocks.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/recording.sh"
need valgrind

build_app app gcc
mkdir tools
# with_tools ARG...: `hotcold record`, finding only what is in ./tools.
with_tools() {
    PATH=$work/tools "$build_dir/hotcold" record -o app.prof "$@" -- ./app 100
}

# mock NAME: its script comes on standard input.
mock() {
    rm -f "tools/$1"
    { printf '#!/bin/bash\nPATH=%q\n' "$PATH" && cat; } >"tools/$1"
    chmod +x "tools/$1"
}

expect_error 'perf is not installed; install linux-perf' with_tools
expect_match 'callgrind is not installed; install valgrind' stderr
expect_error 'perf is not installed.*or use --with=callgrind' with_tools --with=perf
expect_error 'install valgrind, or use --with=perf' with_tools --with=callgrind

mock perf <<'END'
printf '%s\n' Error: 'Access to performance monitoring and observability operations is limited.' \
    'perf_event_paranoid setting is 4:' >&2
exit 255
END
expect_error 'sysctl kernel.perf_event_paranoid=2.*--with=callgrind' with_tools --with=perf
[ ! -e app.prof ] || fail "a profile was written"
mock valgrind <<<'exec valgrind "$@"'
expect_status 0 with_tools
expect_match 'perf_event_paranoid=2' stderr
expect_match 'recording with callgrind' stderr
expect_equal "$(entries_of leaf app.prof)" 10

mock perf <<<'echo "WARNING: perf not found for kernel 6.8.0" >&2; exit 2'
expect_error 'perf cannot record here \(WARNING: perf not found for kernel' with_tools --with=perf

# What valgrind 3.19 logs when it meets clang's DWARF 5.
mock valgrind <<'END'
for word; do [[ $word != --log-file=* ]] || log=${word#*=}; done
printf '==7== %s\n' 'Command: ./app' 'Valgrind: debuginfo reader: Possibly corrupted debuginfo file.' >"${log/\%p/7}"
exit 1
END
expect_status 1 with_tools --with=callgrind
expect_match './app: valgrind cannot read the debug information; build with -gdwarf-4' stderr

expect_error 'no profile to write' hotcold record -- ./app
expect_error 'no program to run' hotcold record -o x
expect_error 'frequency takes a number' hotcold record -o x -F 0 -- ./app
expect_error 'max-depth takes a number from 1 to 64' hotcold record -o x --max-depth=65 -- ./app
expect_error 'app.o: --binary takes an ELF executable' hotcold record -o x --binary=app.o -- ./app
expect_error 'would overwrite the input' hotcold record -o app -- ./app
expect_error 'nowhere/x' hotcold record -o nowhere/x -- touch ran
[ ! -e ran ] || fail "the program ran, though its profile could not be written"
expect_status 127 hotcold record -o x -- app
expect_match 'did you mean ./app' stderr
expect_status 126 hotcold record -o x -- ./app.c

# This perf refuses the options in $REFUSED, and prints ./script as what it recorded.
mock perf <<'END'
[[ $* != *"$REFUSED"* ]] || exit 129
[ "$1" != script ] || cat script
END
leaf=$(address_of app leaf)
printf '1 PERF_RECORD_MMAP2 1/1: [0x10000(0x9000) @ 0 0:0 0 0]: r-xp %s/app\n1 %16x\n' "$work" $((0x10000 + leaf)) >script
REFUSED=--call-graph expect_status 0 with_tools
expect_match 'recording with perf: plain timer samples' stderr
expect_equal "$(record_of app.prof leaf)" '[leaf]:1:0| 0: 1'

echo '__attribute__((noinline)) int leaf(int n) { return n + 1; }
int main(void) { for (volatile int i = 0; i < 9000; i = leaf(i)); }' >loop.c
gcc -O1 -g -no-pie loop.c -o app
branch_samples 101 samples ./app
printf '1 PERF_RECORD_MMAP2 1/1: [0x400000(0x9000) @ 0 0:0 0 0]: r-xp %s/app\n' "$work" | cat - samples >script
REFUSED=nothing expect_status 0 with_tools
expect_match 'recording with perf: branch records' stderr
expect_match 'wrote app.prof: [0-9]+ branch samples' stderr
expect_match '^ [0-9.]+: [0-9]+ leaf:[0-9]+$' app.prof
