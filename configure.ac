AC_PREREQ([2.70])
AC_INIT([hotcold], [0.1.0])
AC_CONFIG_SRCDIR([src/tool/cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([test-driver])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB

dnl HOTCOLD_MISSING(what, Debian package, Fedora package)
AC_DEFUN([HOTCOLD_MISSING], [missing="$missing
  $1: install $2 (Debian, Ubuntu) or $3 (Fedora)"])

dnl HOTCOLD_LIBRARY(library, function, headers of which one must exist, Debian package, Fedora package)
AC_DEFUN([HOTCOLD_LIBRARY], [
  found=no
  AC_CHECK_HEADERS([$3], [found=yes; break], [], [#include <stddef.h>
#define HAVE_DECL_BASENAME 1])
  AC_SEARCH_LIBS([$2], [$1], [], [found=no])
  AS_IF([test $found = no], [HOTCOLD_MISSING([lib$1], [$4], [$5])])])

missing=
AC_SEARCH_LIBS([sqrt], [m])
AC_SEARCH_LIBS([iconv_open], [iconv])
HOTCOLD_LIBRARY([z], [inflate], [zlib.h], [zlib1g-dev], [zlib-devel])
HOTCOLD_LIBRARY([elf], [elf_memory], [gelf.h], [libelf-dev], [elfutils-libelf-devel])
HOTCOLD_LIBRARY([md], [MD5Init], [md5.h], [libmd-dev], [libmd-devel])
HOTCOLD_LIBRARY([iberty], [rust_demangle_callback], [libiberty/demangle.h demangle.h], [libiberty-dev], [binutils-devel])
HOTCOLD_LIBRARY([dwarf], [dwarf_object_init_b],
  [libdwarf.h libdwarf-2/libdwarf.h libdwarf-0/libdwarf.h libdwarf/libdwarf.h], [libdwarf-dev], [libdwarf-devel])
HOTCOLD_LIBRARY([Zydis], [ZydisDecoderDecodeFull], [Zydis/Zydis.h], [libzydis-dev], [zydis-devel])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([these libraries are missing:$missing])])

AC_CHECK_HEADER([zstd.h], [AC_SEARCH_LIBS([ZSTD_decompress], [zstd],
  [AC_DEFINE([HAVE_ZSTD], [1], [Define to 1 to read debug sections that are compressed with zstd.])])])

AC_CHECK_HEADER([CUnit/Basic.h], [AC_CHECK_LIB([cunit], [CU_initialize_registry], [CUNIT_LIBS=-lcunit])])
AS_IF([test -z "$CUNIT_LIBS"],
  [AC_MSG_NOTICE([only 'make check' needs CUnit: install libcunit1-dev (Debian, Ubuntu) or CUnit-devel (Fedora)])])
AC_SUBST([CUNIT_LIBS])
AM_CONDITIONAL([HAVE_CUNIT], [test -n "$CUNIT_LIBS"])

AC_CHECK_LIB([dw], [dwfl_report_offline_memory], [have_libdw=yes])
AM_CONDITIONAL([HAVE_LIBDW], [test "$have_libdw" = yes])

dnl FIND_RUNTIME_CC(VARIABLE, MACHINE): the host's compiler, a cross gcc, or clang, which needs no library for this.
m4_define([FIND_RUNTIME_CC], [AC_ARG_VAR([$1], [a C compiler for $2 Linux, for the runtime of 'link --instrument'])
AC_MSG_CHECKING([for a compiler for $2])
saved_CC=$CC saved_CFLAGS=$CFLAGS CFLAGS=
for CC in "[$]$1" "$saved_CC" $2-linux-gnu-gcc "clang --target=$2-linux-gnu" ""; do
  AS_IF([test -n "$CC"], [AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#if !defined __$2__ || !defined __linux__ || defined __ILP32__
#error
#endif]])], [break])])
done
$1=$CC CC=$saved_CC CFLAGS=$saved_CFLAGS
AC_MSG_RESULT([${$1:-none}])])
FIND_RUNTIME_CC([RUNTIME_CC], [x86_64])
FIND_RUNTIME_CC([AARCH64_RUNTIME_CC], [aarch64])

dnl Layouts must not depend on whether the host can fuse a multiplication and an addition.
wanted_flags="-std=c11 -pthread -ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers"
AC_ARG_ENABLE([strict], [AS_HELP_STRING([--enable-strict], [add many more warnings, as errors])])
AS_IF([test "$enable_strict" = yes], [wanted_flags="$wanted_flags -Werror -Wpedantic -Wconversion -Wsign-conversion
  -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition -Wcast-qual -Wwrite-strings -Wformat=2
  -Wvla -Wundef -Wdouble-promotion -Wimplicit-fallthrough -Wmissing-variable-declarations -Wlogical-op"])
saved_CFLAGS=$CFLAGS
for flag in $wanted_flags; do
  AC_MSG_CHECKING([whether $CC accepts $flag])
  CFLAGS="$saved_CFLAGS -Werror $flag"
  AC_COMPILE_IFELSE([AC_LANG_SOURCE([int main(void) { return 0; }])],
    [AC_MSG_RESULT([yes]); HOTCOLD_CFLAGS="$HOTCOLD_CFLAGS $flag"], [AC_MSG_RESULT([no])])
done
CFLAGS=$saved_CFLAGS
AC_SUBST([HOTCOLD_CFLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
