# An ordinary Makefile, with `hotcold link` ahead of the link command. Any of the four linkers will do:
#     make LDFLAGS=-fuse-ld=mold
HOTCOLD = hotcold
SOURCES = ../../fixtures/lisp
PROFILE = $(SOURCES)/lisp.prof
CFLAGS = -O2 -g

objects := $(patsubst $(SOURCES)/%.c,%.o,$(wildcard $(SOURCES)/*.c))

lisp: $(objects) $(PROFILE)
	$(HOTCOLD) link -p $(PROFILE) -- $(CC) $(CFLAGS) $(LDFLAGS) $(objects) -o $@

%.o: $(SOURCES)/%.c $(SOURCES)/lisp.h
	$(CC) $(CFLAGS) -ffunction-sections -c $< -o $@

clean:
	rm -f lisp $(objects)

.PHONY: clean
