AC_INIT([lisp], [1.0])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC

# Whoever has no hotcold gets a plain link.
AC_ARG_VAR([HOTCOLD], [the program that orders functions by a profile])
AC_PATH_PROG([HOTCOLD], [hotcold])
AM_CONDITIONAL([HAVE_HOTCOLD], [test -n "$HOTCOLD"])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
