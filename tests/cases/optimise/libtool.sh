#!/bin/bash
# Automake with Libtool, which removes its version scripts, and runs programs through wrappers.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/optimise.sh"
need autoreconf libtoolize

rm Makefile
autoreconf -i >autoreconf.log 2>&1
./configure --prefix="$work/root" >configure.log
expect_status 0 hotcold optimise --train='./app .libs/plugin.so' -- make -j4
expect_no_match 'hotcold: warning' stderr
expect_laid_out .libs/{app,libwork.so,plugin.so}
make -q all-am
make install >install.log 2>&1
expect_no_match 'mode=(link|compile)' install.log
expect_laid_out ../root/{bin/app,lib/libwork.so,lib/plugin.so}
expect_equal "$(../root/bin/app ../root/lib/plugin.so)" "$app_result"
