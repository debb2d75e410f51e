#!/bin/bash
# A damaged binary profile, and any profile past a limit, is refused with the reason.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/profiles.sh"

hotcold convert --to=extbinary "$profiles/contexts.prof" -o good
hotcold convert --compress "$profiles/contexts.prof" -o packed

# damaged FILE OFFSET VALUE PATTERN
damaged() {
    cp "$1" bad
    patch_byte bad "$2" "$3"
    expect_error "^hotcold: error: bad: .*$4" hotcold show bad
}

# start_of FILE SECTION
start_of() {
    od -An -tu1 -j"$(section_field "$2" offset)" -N2 "$1" | awk '{ print $1 + 256 * $2 }'
}

damaged good 9 105 'version 105 is not supported.*llvm-profdata merge'
damaged good 0 131 'unknown kind 3'
damaged good 17 127 'too many sections'
damaged good "$(section_field 4 type)" 33 'unknown section type 33'
damaged good "$(section_field 1 flags)" 16 '\(name table\): unknown flags'
damaged good $(($(section_field 4 size) + 7)) 127 'runs past the end of the file'
damaged good "$(section_field 0 size)" 255 'two sections overlap'
damaged good "$(start_of good 1)" 127 '\(name table\): the data ends too soon'
damaged good $(($(start_of good 2) + 2)) 99 "a name's index lies outside"
damaged good $(($(start_of good 4) + 1)) 99 "a context's index lies outside"
damaged packed $(($(start_of packed 4) + 20)) 85 '\(records\): the compressed data'
damaged packed "$(start_of packed 1)" 1 'not of its stated size'

for file in good packed; do
    for ((len = $(wc -c <$file) - 1; len > 9; len -= 23)); do
        head -c $len $file >bad
        expect_error 'truncated' hotcold show bad
    done
done

# A section that a later LLVM adds is skipped, as long as it holds no records.
cp good later
patch_byte later "$(section_field 3 type)" 9
hotcold convert later -o got
expect_same got "$profiles/contexts.prof"

frames() {
    awk -v n="$1" 'BEGIN { printf "["; while (--n) printf "f:1 @ "; print "f]:1:1\n 1: 1" }'
}

inlinees() {
    awk -v n="$1" 'BEGIN { print "f:1:1"; for (indent = " "; --n; indent = indent " ") print indent "1: f:1" }'
}

for shape in frames inlinees; do
    $shape 4096 >deep
    hotcold convert --compress deep -o binary
    hotcold convert binary -o got
    expect_same got deep
    $shape 4097 >$shape.prof
done
{ head -c 1048577 /dev/zero | tr '\0' x && echo :1:1; } >name.prof

# Raw profiles: no summary to speak of, and then a name table.
raw() {
    printf '\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8\x53\x67\0\0\0\0\0\0%b' "$1"
}
raw '\xff\xff\xff\xff\xff\xff\xff\x7f' >count.raw
{ raw '\1f\0\1\0' && for _ in {1..5000}; do printf '\1\0\1\1\0\0'; done; } >deep.raw

# One compressed section of records, 100 MB of zeros, inside gzip's wrapper rather than zlib's.
head -c 100000000 /dev/zero | gzip >zeros.gz
size=$(wc -c <zeros.gz)
{
    head -c 18 good
    head -c 32 /dev/zero
    printf '\x80\xc2\xd7\x2f\0\0\0'
    cat zeros.gz
} >bomb
for field in 10:1 18:32 26:1 34:50 42:$(((size + 7) & 255)) 43:$(((size + 7) >> 8 & 255)) 44:$(((size + 7) >> 16)) \
    54:$((size & 127 | 128)) 55:$((size >> 7 & 127 | 128)) 56:$((size >> 14)); do
    patch_byte bomb "${field%:*}" "${field#*:}"
done

# A sanitizer reserves terabytes, and cannot start under a cap.
if (ulimit -v 400000 && hotcold --version) >/dev/null 2>&1; then
    ulimit -v 400000
fi
expect_error 'frames.prof:1: .*limit of 4096' hotcold show -j1 frames.prof
expect_error 'inlinees.prof:4097: .*limit of 4096' hotcold show -j1 inlinees.prof
expect_error 'name.prof:1: .*limit of 1 MiB' hotcold show -j1 name.prof
expect_error 'count.raw: offset .*truncated or corrupt' hotcold show -j1 count.raw
expect_error 'deep.raw: offset .*limit of 4096' hotcold show -j1 deep.raw
expect_error 'bomb: offset 50 \(records\): .*limit of 500 times' hotcold show -j1 bomb
