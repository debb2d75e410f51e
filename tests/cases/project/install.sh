#!/bin/bash
# make install with DESTDIR and any prefix gives a tool that works by itself, and make uninstall removes it all.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need gcc groff

prefix=/opt/any-prefix
make -s -C "$build_dir" install DESTDIR="$work/stage" prefix=$prefix >/dev/null
for file in bin/hotcold share/man/man1/hotcold.1 share/bash-completion/completions/hotcold \
    share/zsh/site-functions/_hotcold share/doc/hotcold/{README.md,docs/guide.md}; do
    [ -s "stage$prefix/$file" ] || fail "$file was not installed"
done
expect_empty "$(find stage -type f ! -path "stage$prefix/*")"
expect_match 'place a program' <(groff -man -Tascii "stage$prefix/share/man/man1/hotcold.1")

# Alone in another folder, so that it can depend on no installed file.
cp "stage$prefix/bin/hotcold" alone
lisp_objects gcc gcc -O2 -ffunction-sections -fPIC
./alone link -q -p "$lisp/lisp.prof" -- gcc ./*.o -o lisp
expect_lisp_runs ./lisp
./alone audit -p "$lisp/lisp.prof" --check --format=html -o audit.html lisp ./*.o
expect_match 'DecompressionStream' audit.html

make -s -C "$build_dir" uninstall DESTDIR="$work/stage" prefix=$prefix >/dev/null
expect_empty "$(find stage ! -type d)"
