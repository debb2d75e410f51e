#!/bin/bash
# Ninja, with response files that it removes, and CMake and Meson on top of it.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/optimise.sh"
need ninja cmake meson

expect_status 0 hotcold optimise --train='./shipped ./plugin.so' -- ninja
expect_laid_out app libwork.so plugin.so shipped
expect_equal "$(./shipped ./plugin.so)" "$app_result"
expect_equal "$(address_order shipped.debug '.*')" "$(address_order app '.*')"
expect_match 'no work to do' <(ninja -n)
[ ! -e app.rsp ]
rm table.c

for generator in Ninja 'Unix Makefiles'; do
    rm -rf 'c make'
    # It is configured under hotcold too, with all its trial links.
    expect_status 0 hotcold optimise --train='cd "c make" && ./copy ./libplugin.so' -- \
        sh -c "cmake -G '$generator' -B 'c make' -DCMAKE_C_FLAGS=-O2 -DCMAKE_INSTALL_PREFIX=/ && cmake --build 'c make' -j2"
    expect_same 'c make/app' 'c make/copy'
    cmake --build 'c make' >again.log
    expect_no_match 'Linking|Building|Generating' again.log
    expect_laid_out 'c make'/{app,libwork.so,libplugin.so}
    DESTDIR=$PWD/root cmake --install 'c make' >install.log
    expect_laid_out root/bin/{app,libwork.so,libplugin.so}
    expect_equal "$(LD_LIBRARY_PATH=root/bin root/bin/app libplugin.so)" "$app_result"
done

meson setup --buildtype=release --prefix=/ m >setup.log
expect_status 0 hotcold optimise --train='m/app m/libplugin.so' -- ninja -C m
expect_match 'no work to do' <(ninja -C m -n)
DESTDIR=$PWD/m/root ninja -C m install >install.log
expect_laid_out m/root/bin/{app,libwork.so,libplugin.so}
expect_equal "$(LD_LIBRARY_PATH=m/root/bin m/root/bin/app libplugin.so)" "$app_result"
