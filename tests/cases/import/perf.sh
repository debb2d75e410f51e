#!/bin/bash
# -p reads perf.data, and what perf script prints of it with any choice of fields.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/recording.sh"

# Two stacks in five end at once, as those of a thread's leaf function do. The rest are still believed.
for caller in main main main '' ''; do
    printf 'app 1 1.000000: 1 cpu-clock:\n\t11af lex (/opt/app)\n%b\n' "${caller:+\\t12bc $caller (/opt/app)\\n}"
done >text
expect_text '[main:0 @ lex]:3:0\n 0: 3\n[lex]:2:0\n 0: 2\n' text

# Stacks that all end at once get the advice on frame pointers. Samples taken without stacks do not.
printf 'app 1 1.000000: 1 cpu-clock:\n\t11af lex (/opt/app)\n\n' >text
expect_status 0 hotcold convert text
expect_match 'stacks are unusable.*-fno-omit-frame-pointer' stderr
printf 'app 1 1.000000: 1 cpu-clock: 11af lex (/opt/app)\n' >text
expect_status 0 hotcold convert text
expect_no_match 'stacks are unusable' stderr

need_perf
build_app app gcc -g -fno-omit-frame-pointer -Wl,--build-id
perf_record -g -o stacks.data ./app "$long_run"
perf_record -o plain.data ./app "$long_run"
perf_record -g -o - ./app "$long_run" | gzip >piped.data.gz

hotcold convert stacks.data -o stacks.prof
expect_match '^\[main:3 @ middle:3(\.[0-9]+)? @ leaf:2 @ spin\]' stacks.prof
for data in stacks.data plain.data piped.data.gz; do
    expect_equal "$(busy_functions $data)" "$all_busy"
done
expect_classes 'leaf=hot/profile never=neutral/unsampled' --hot-count=1 -p - app.o <stacks.data

# Each sample counts once, for the function that perf names.
for data in stacks.data plain.data; do
    wanted=$(perf script -i $data -G -F ip,sym | grep -cw in_child)
    for options in '' '--header --show-mmap-events --show-task-events' --ns -G -Fip,sym -Fip,sym,dso -Fcomm,ip,sym \
        -Ftid,period,ip,sym,symoff -F+misc -F+insn,+insnlen -F+srccode; do
        # shellcheck disable=SC2086
        perf script -i $data $options >text
        expect_equal "$data $options: $(samples_of in_child text)" "$data $options: $wanted"
    done
done
perf script -i stacks.data >text
expect_status 0 hotcold convert text
expect_match '^\[main:0 @ .*leaf\]' stdout

# Bare addresses need the file that ran and, for a PIE, its mappings.
perf script -i plain.data -F ip >text
expect_error 'no function names.*--names-from=BINARY' hotcold convert text
expect_error 'position-independent.*--show-mmap-events' hotcold convert --names-from=app text
perf script -i plain.data -F ip --show-mmap-events >text
hotcold convert -q --names-from=app plain.data -o wanted
hotcold convert -q --names-from=app text -o got
expect_same got wanted

head -c 300 stacks.data >cut.data
expect_error 'cut.data: .*record' hotcold convert cut.data
expect_error 'only perf can read this file; install' env PATH=/nowhere "$build_dir/hotcold" convert stacks.data

# After a rebuild, the addresses are not looked up in the new file.
echo 'int main(void) { return 0; }' | gcc -xc - -Wl,--build-id -o app
hotcold convert stacks.data -o rebuilt.prof
expect_equal "$(busy_functions rebuilt.prof)" "$all_busy"
expect_equal "$(samples_of spin rebuilt.prof)" "$(samples_of spin stacks.prof)"

# Stacks unwound by DWARF need no frame pointers. Those walked without them are dropped.
# A sample in a PLT stub would have an @ in its name.
build_app bare gcc -fomit-frame-pointer -fno-plt
perf_record --call-graph=dwarf,1024 --freq=2000 -o dwarf.data ./bare "$long_run"
expect_status 0 hotcold convert dwarf.data
expect_match '^\[main:0 @ middle:0 @ leaf\]' stdout
perf_record -g -o junk.data ./bare "$long_run"
perf script -i junk.data >junk.text
for profile in junk.data junk.text; do
    expect_status 0 hotcold convert $profile
    expect_match 'stacks are unusable' stderr
    expect_no_match @ stdout
done
