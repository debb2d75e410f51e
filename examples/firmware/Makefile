# Fills a Cortex-M7's ITCM with the functions that cover the most samples, and checks that they got there.
HOTCOLD = hotcold
# Any Arm cross compiler will do, such as arm-none-eabi-gcc: nothing is used from its C library.
CROSS_CC = arm-linux-gnueabihf-gcc
CROSS_FLAGS = -O2 -g -mthumb -mcpu=cortex-m7 -ffreestanding -fno-pie -ffunction-sections -Wa,--noexecstack
# The size of ITCM in board.ld, and room in it for the veneers that calls to flash need.
BUDGET = --budget=320 --reserve=48

objects = startup.o meter.o

meter.elf: $(objects) board.ld itcm.ld
	$(CROSS_CC) $(CROSS_FLAGS) -nostdlib -static -Wl,--build-id=none $(LDFLAGS) -T board.ld $(objects) -o $@
	$(HOTCOLD) audit -q -p meter.prof $(BUDGET) --check --expect-section=.itcm -o audit.txt $@ $(objects)

itcm.ld: $(objects) meter.prof
	$(HOTCOLD) script --fragment -p meter.prof $(BUDGET) -o $@ $(objects)

%.o: %.c
	$(CROSS_CC) $(CROSS_FLAGS) -c $< -o $@

# Profiles are matched by name, so one from a build for this machine will do. A trace from the board is better.
profile:
	$(CC) -O2 -g meter.c -o meter.host
	$(HOTCOLD) record --with=callgrind -o meter.prof -- ./meter.host

clean:
	rm -f meter.elf meter.host itcm.ld audit.txt $(objects)

.PHONY: profile clean
.DELETE_ON_ERROR:
