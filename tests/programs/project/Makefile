CFLAGS = -O2 -fPIC

all: app plugin.so dist/app app.sum

gen: gen.c
	$(CC) $(CFLAGS) $(LDFLAGS) gen.c -o $@
table.c: gen
	./gen >$@
libwork.so: work.o
	$(CC) $(LDFLAGS) -shared work.o -o $@
plugin.so: plugin.o
	$(CC) $(LDFLAGS) -shared plugin.o -o $@.new
	strip -x $@.new
	mv $@.new $@
app: app.o table.o libwork.so
	$(CC) $(LDFLAGS) app.o table.o -L. -lwork -Wl,-rpath,'$$ORIGIN:$$ORIGIN/..' -o $@
dist/app: app
	mkdir -p dist && cp app $@ && strip $@
app.sum: app
	sha256sum app | cut -c1-64 >$@
install: all
	install -D -t $(DESTDIR)/bin app libwork.so plugin.so
