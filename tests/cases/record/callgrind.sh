#!/bin/bash
# record drives the real valgrind, and its counts are exact.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/recording.sh"
need valgrind strip

# record_app PROFILE ARG...
record_app() {
    expect_status 0 hotcold record --with=callgrind -o "$@" 1000
}

build_app app gcc -g -fPIE -pie
record_app app.prof -- ./app
expect_match 'recording with callgrind: exact counts' stderr
expect_no_match warning stderr
expect_equal "$(busy_functions app.prof)" "$all_busy"
# The child does not count again what ran before the fork.
record_of app.prof "$(grep -Eo 'middle:3(\.[0-9]+)? @ leaf:2 @ spin' app.prof)" >lines
expect_match '\| 3(\.[0-9]+)?: 1000\|' lines
record_of app.prof 'main:3 @ middle' >lines
expect_match '\| 3(\.[0-9]+)?: 10 leaf:10\|' lines
# A call through the PLT counts once.
record_of app.prof main >lines
expect_match '\| 12: 1 in_library:1\|' lines
expect_llvm_reads app.prof

# Valgrind does not say which file code outside .text is from, and that is where a layout puts the hot code.
link_app app.o ordered hotcold link -q -p app.prof -- gcc -fuse-ld=bfd -pie
expect_equal "$(section_of ordered in_child)" .text.hot
record_app ordered.prof -- ./ordered
expect_same <(sed 's/ is in ordered$/ is in app/' ordered.prof | sort) <(sort app.prof)

# A script's programs are profiled, wherever it goes and whatever the temporary folder is called.
build_app other gcc -no-pie
printf '#!/bin/sh\ncd /\n"%s/app" "$@"\n"%s/other" "$@"\n' "$work" "$work" >runner
chmod +x runner
mkdir '100%p'
TMPDIR=$work/100%p record_app both.prof -- ./runner
expect_equal "$(entries_of leaf both.prof)" 20
record_app other.prof --binary=other --max-depth=3 -- ./runner
expect_match 'by function, since there is no DWARF' stderr
expect_equal "$(busy_functions other.prof)" 'in_child in_thread leaf'
expect_match '^\[main:0 @ middle:0 @ leaf\]:[0-9]+:10$' other.prof

strip app -o stripped
expect_status 0 hotcold record --with=callgrind -o stripped.prof -- ./stripped 10000
expect_match 'warning: .*/stripped: it has no symbol table.*--binary' stderr
record_app stripped.prof --binary=app --binary=libwork.so -- ./stripped
expect_equal "$(busy_functions stripped.prof)" "$all_busy"
expect_equal "$(samples_of spin stripped.prof)" "$(samples_of spin app.prof)"

# The program keeps its input, output and status, and a run that says nothing leaves the old profile.
echo kept >old.prof
echo hello | expect_status 2 hotcold record --with=callgrind -o old.prof -- cat
expect_equal "$(cat stdout) $(cat old.prof)" 'hello kept'
expect_match 'error: cat: nothing was recorded.*--binary' stderr
expect_status 5 hotcold record --with=callgrind -o failed.prof -- ./app 1000 5
expect_equal "$(busy_functions failed.prof)" "$all_busy"
expect_empty "$(find "$TMPDIR" '100%p' -mindepth 1)"

# clang takes the profile, and finds the hot functions in it.
need clang-19
clang-19 -O2 -g -ffunction-sections -fprofile-sample-use=app.prof -c app.c -o used.o
expect_equal "$(section_of used.o in_thread) $(section_of used.o never)" '.text.hot.in_thread .text.never'
