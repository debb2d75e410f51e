# Puts the hot code on a huge page. --align gives it pages of its own, and huge_pages.c moves it there at start-up.
HOTCOLD = hotcold
SOURCES = ../../fixtures/lisp
PROFILE = $(SOURCES)/lisp.prof
CFLAGS = -O2 -g
# At least the size in /sys/kernel/mm/transparent_hugepage/hpage_pmd_size.
HUGE_PAGE = 2M

vpath %.c $(SOURCES)
objects := $(patsubst $(SOURCES)/%.c,%.o,$(wildcard $(SOURCES)/*.c)) huge_pages.o

lisp: $(objects) $(PROFILE)
	$(HOTCOLD) link -p $(PROFILE) --align=$(HUGE_PAGE) -- $(CC) $(CFLAGS) $(LDFLAGS) $(objects) -o $@

%.o: %.c $(SOURCES)/lisp.h
	$(CC) $(CFLAGS) -ffunction-sections -c $< -o $@

clean:
	rm -f lisp $(objects)

.PHONY: clean
