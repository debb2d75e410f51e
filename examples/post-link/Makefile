# The post-link flow: link once, write an order file from that binary, and link again with lld.
# It needs no objects, so it also serves LTO builds, whose code exists only after the link:
#     make CC=clang CFLAGS='-O2 -g -flto'
HOTCOLD = hotcold
SOURCES = ../../fixtures/lisp
PROFILE = $(SOURCES)/lisp.prof
CFLAGS = -O2 -g

objects := $(patsubst $(SOURCES)/%.c,%.o,$(wildcard $(SOURCES)/*.c))
link = $(CC) $(CFLAGS) -ffunction-sections $(LDFLAGS) -fuse-ld=lld $(objects) -o $@

lisp: $(objects) lisp.order
	$(link) -Wl,--symbol-ordering-file=lisp.order -Wl,--no-warn-symbol-ordering

# A link erases hot and cold attributes, so the objects are given too, to supply them.
lisp.order: lisp.unordered $(PROFILE)
	$(HOTCOLD) order -p $(PROFILE) -o $@ lisp.unordered $(objects)

lisp.unordered: $(objects)
	$(link)

%.o: $(SOURCES)/%.c $(SOURCES)/lisp.h
	$(CC) $(CFLAGS) -ffunction-sections -c $< -o $@

clean:
	rm -f lisp lisp.order lisp.unordered $(objects)

.PHONY: clean
.DELETE_ON_ERROR:
