#!/bin/bash
# Renaming changes only names, forgets an earlier profile, and can be undone to the byte.
source "$(dirname "$0")/../../helpers/renaming.sh"
need gcc clang-19

compile gcc -g lib.c -o gcc.o
compile clang-19 -g lib.c -o clang.o
# Bytes after the section table, as signing tools leave, rule out growing the name table where it is.
cat gcc.o <(printf signature) >signed.o
for object in gcc.o clang.o signed.o; do
    expect_equal "$(code_names $object)" "$names_at_first"
    expect_reversible $object
    expect_equal "$(code_names $object.a)" "$names_after_a"
    expect_equal "$(code_names $object.b)" "$names_after_b"
    expect_only_names_differ $object $object.b
done

# Yesterday's verdict is not taken for an attribute, and an attribute outlives its prefix.
hotcold classify -q -p a.prof --format=tsv gcc.o.b | cut -f1,2,5 >classes
expect_match $'^neutral\t.*\tbeta$' classes
expect_match $'^cold\tattribute\trare$' classes

# The record goes when there is nothing left to remember.
profile_of marked >marked.prof
hotcold rename -q -p marked.prof gcc.o.a -o back.o
expect_same back.o gcc.o
expect_status 0 hotcold rename --undo gcc.o -o back.o
expect_match 'nothing to undo' stderr
expect_same back.o gcc.o

hotcold rename -q -p b.prof --ranked gcc.o.a -o ranked.o
code_names ranked.o >names
expect_match '\.text\.hot\.[0-9]{7}\.beta' names
hotcold rename -q -p a.prof ranked.o -o unranked.o
expect_same unranked.o gcc.o.a

hotcold rename -q -p a.prof - -o - < <(cat gcc.o) | cat >piped.o
expect_same piped.o gcc.o.a

# Sections that share a name, and one that holds several functions.
compile clang-19 -fno-unique-section-names lib.c -o shared-names.o
gcc -c -O2 lib.c -o shared-section.o
expect_reversible shared-names.o
expect_reversible shared-section.o
expect_equal "$(code_names shared-names.o.b)" '.text.hot.beta .text.hot.rare .text.hot.'
