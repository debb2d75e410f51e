#!/bin/bash
# record drives the real perf: threads, children, libraries, stacks and lines.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/recording.sh"
need_perf

# This case is about timer samples, even on a machine that has branch records.
mkdir timer-only
cat >timer-only/perf <<END
#!/bin/sh
case "\$*" in *--branch-filter*) exit 1 ;; esac
exec $(command -v perf) "\$@"
END
chmod +x timer-only/perf
PATH=$work/timer-only:$PATH

build_app pie gcc -g -fno-omit-frame-pointer -fPIE -pie
build_app fixed gcc -g -fno-omit-frame-pointer -no-pie
for program in pie fixed; do
    expect_status 0 hotcold record -o $program.prof -- ./$program "$long_run"
    expect_match 'recording with perf: timer samples with call stacks' stderr
    expect_match "wrote $program.prof: [0-9]+ samples with call stacks in .*libwork.so.*by source line" stderr
    expect_equal "$(busy_functions $program.prof)" "$all_busy"
    # leaf makes no frame, so perf's stacks lack middle. Its call is found in the code.
    expect_match '^\[main:3 @ middle:3(\.[0-9]+)? @ leaf:2 @ spin\]' $program.prof
    expect_no_match 'main:[0-9.]+ @ leaf|never' $program.prof
done
expect_llvm_reads pie.prof
expect_classes 'leaf=hot/profile in_thread=hot/profile in_child=hot/profile never=neutral/unsampled' \
    --hot-count=1 -p pie.prof pie.o

# Without frame pointers no call is invented, and without DWARF there are no lines.
build_app bare gcc -fomit-frame-pointer
expect_status 0 hotcold record --with=perf -o bare.prof -- ./bare "$long_run"
expect_match 'stacks are unusable.*-fno-omit-frame-pointer' stderr
expect_match 'by function, since there is no DWARF' stderr
expect_equal "$(busy_functions bare.prof)" "$all_busy"
expect_no_match '@|^ [1-9]' bare.prof
expect_llvm_reads bare.prof

printf '#!/bin/sh\nexec ./pie "$@"\n' >runner
chmod +x runner
expect_status 7 hotcold record --binary=libwork.so --to=extbinary -o library.prof -- ./runner "$long_run" 7
expect_match 'warning: ./runner: it ended with status 7' stderr
expect_match 'left out pie' stderr
expect_equal "$(busy_functions library.prof)" in_library
expect_llvm_reads library.prof

expect_status 0 hotcold record -q -F 500 -o few.prof -- ./pie "$long_run"
expect_match '^hotcold: warning: few.prof: only [0-9]+ samples?, too few.*--with=callgrind' stderr
expect_equal "$(wc -l <stderr)" 1

# Ctrl-C, or a service manager's SIGTERM, ends the run and keeps what it had.
hotcold record -o stopped.prof -- sh -c "./pie $long_run && touch started && exec sleep 600" 2>stderr &
recorder=$!
while [ ! -e started ] && kill -0 $recorder; do sleep 0.05; done
kill -TERM $recorder
status=0
wait $recorder || status=$?
expect_equal $status 143
expect_equal "$(busy_functions stopped.prof)" "$all_busy"
expect_empty "$(ls -A "$TMPDIR")"
