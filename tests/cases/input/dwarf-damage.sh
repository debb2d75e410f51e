#!/bin/bash
# Damaged DWARF costs the source column, and nothing else.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
. "$root/tests/helpers/audit.sh"
need gcc

write_sample
gcc -g -O1 -ffunction-sections one.c two.c -o sound
audit -p p sound
without_sources() {
    grep -v $'\tbinary\t' stdout | cut -f1-13
}
without_sources >wanted
expect_match '^function' wanted

expect_only_sources_lost() {
    audit -p p damaged
    without_sources | diff - wanted || fail "$1 changed the audit"
    expect_no_match error: stderr
    [ "$(wc -l <stderr)" -le 1 ] || fail "$1 drew several warnings: $(cat stderr)"
}

RANDOM=1
for section in .debug_{info,abbrev,line,str,line_str,rnglists}; do
    objcopy --dump-section "$section=contents" sound scratch
    size=$(wc -c <contents)
    head -c $((size / 2)) contents >halved
    tr '\0-\377' '\377' <contents >filled
    for i in 1 2 3 4; do
        cp contents poked$i
        printf '\377\377\177' | dd of=poked$i bs=1 seek=$((RANDOM % size)) conv=notrunc status=none
    done
    for contents in halved filled poked{1..4}; do
        objcopy --update-section "$section=$contents" sound damaged
        expect_only_sources_lost "$section $contents"
        if [[ $contents == filled && $section =~ (info|abbrev|line)$ ]]; then
            expect_match '^hotcold: warning: damaged: skipping debug information that cannot be read: .' stderr
            expect_equal "$(sources host)" -
        fi
    done
    objcopy --remove-section "$section" sound damaged
    expect_only_sources_lost "no $section"
done

objcopy --compress-debug-sections sound damaged
offset=$(readelf -SW damaged | sed -n 's/^ *\[ *[0-9]*\] //p' | awk '$1 == ".debug_info" { print $4 }')
printf 'not deflate' | dd of=damaged bs=1 seek=$((16#$offset + 24)) conv=notrunc status=none
expect_only_sources_lost 'bad compression'
expect_match 'warning: damaged: .*\.debug_info: ' stderr
