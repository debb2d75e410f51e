#!/bin/bash
# Separate debug files: named, by debuglink and by build id, and never from another build.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
. "$root/tests/helpers/audit.sh"
need gcc

write_sample
export HOTCOLD_DEBUG_DIRS=$PWD/nothing:$PWD/root

# split NAME FLAG...: makes NAME.debug, and NAME without symbols.
split() {
    gcc -g -O1 -fno-toplevel-reorder "${@:2}" one.c two.c -o "$1"
    objcopy --only-keep-debug "$1" "$1.debug"
    strip -g "$1" -o "$1.symbols"
    strip "$1"
}
split app -Wl,--build-id=0x12345678
split foreign -Wl,--build-id=0xabcdef01

expect_error 'app: has no symbol table' hotcold audit -p p app
expect_places named --debug-file=app.debug app
expect_equal "$(figures binary)" app
expect_places 'named, with symbols' --debug-file=app.debug app.symbols
expect_error 'foreign.debug: does not match app: its build id is abcdef01, not 12345678' \
    hotcold audit -p p --debug-file=foreign.debug app
expect_error 'one.c: does not match app: it is not a sound ELF file' hotcold audit -p p --debug-file=one.c app
expect_error 'absent' hotcold audit -p p --debug-file=absent app
expect_error 'has no symbol table' hotcold audit -p p --debug-file=app app

mkdir -p root/.build-id/12
cp foreign.debug root/.build-id/12/345678.debug
audit -p p app.symbols
expect_match 'warning: .*345678.debug: ignored, since it does not match app.symbols: its build id' stderr
expect_equal "$(sources host)" -
objcopy --compress-debug-sections app.debug root/.build-id/12/345678.debug
expect_places 'build id' app
expect_places 'build id, with symbols' app.symbols
expect_places 'stripped baseline' --baseline=app app.symbols
expect_match $'^function\tbaseline\thost\t.*one.c\t6$' stdout
expect_status 0 hotcold explain -p p --function=host app.symbols
expect_match '^  source +.*one.c:6$' stdout
rm -r root

# Without a build id, the link's checksum decides.
split linked -Wl,--build-id=none
objcopy --add-gnu-debuglink=linked.debug linked
mkdir bin
mv linked bin
ln -s bin/linked shortcut
for folder in bin bin/.debug "root$(realpath bin)"; do
    mkdir -p "$folder"
    cp linked.debug "$folder"
    expect_places "$folder" shortcut
    echo >>"$folder/linked.debug"
    expect_error 'linked.debug: ignored, .*its CRC is not the one' hotcold audit -p p bin/linked
    rm "$folder/linked.debug"
done

# With neither, the code sections must at least agree.
split other -Wl,--build-id=none -O0
expect_places 'no id' --debug-file=linked.debug linked.symbols
expect_error 'its code sections differ' hotcold audit -p p --debug-file=other.debug linked.symbols
