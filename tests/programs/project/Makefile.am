noinst_PROGRAMS = gen
bin_PROGRAMS = app
app_SOURCES = app.c
nodist_app_SOURCES = table.c
app_LDADD = libwork.la
lib_LTLIBRARIES = libwork.la plugin.la
libwork_la_SOURCES = work.c
libwork_la_LDFLAGS = -export-symbols-regex '^work$$'
plugin_la_LDFLAGS = -module -avoid-version

table.c: gen
	./gen >$@
