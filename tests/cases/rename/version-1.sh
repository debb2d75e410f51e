#!/bin/bash
# An object that the first release renamed can be undone by every later one. See tests/data/undo-v1/recipe.
source "$(dirname "$0")/../../helpers/renaming.sh"

data=$root/tests/data/undo-v1
for form in grown appended; do
    expect_equal "$(code_names "$data/$form-renamed.o")" '.text.hot.alpha .text.unlikely.beta'
    hotcold rename -q --undo "$data/$form-renamed.o" -o undone.o
    expect_same undone.o "$data/$form-original.o"
done

cp "$data/grown-renamed.o" future.o
chmod u+w future.o
record=$(offset_of HCUNDO future.o)
poke future.o $((record + 6)) '\x63'
expect_error 'future.o: .*version 99; use the newer hotcold' hotcold rename --undo future.o -o undone.o
poke future.o $((record + 6)) '\x01\xff\xff'
expect_error 'future.o: section [0-9]+: the undo record is corrupt' hotcold rename -p a.prof --in-place future.o
