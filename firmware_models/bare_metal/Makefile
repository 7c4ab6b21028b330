# make run EXPORT=DIR builds the self-test in the folder that `edge-inspect export` wrote, and runs it there.
EXPORT ?= build
FLASH ?= 1M
RAM ?= 4M
CFLAGS ?= -Os

HEADER := $(EXPORT)/edge_inspect.h
ifeq ($(wildcard $(HEADER)),)
$(error $(HEADER) is missing. Run `edge-inspect export MODEL --target TARGET -o $(EXPORT)`)
endif
TARGET := $(shell sed -n 's/.*define EDGE_INSPECT_TARGET "\(.*\)"/\1/p' $(HEADER))

# QEMU's only Cortex-M0 board is the micro:bit, so that gets more memory than the real one has.
BOARD_cortex-m0plus := microbit -global nrf51-soc.flash-size=0x400000 -global nrf51-soc.sram-size=0x400000
BOARD_cortex-m4 := mps2-an386
BOARD_cortex-m7 := mps2-an500

ifeq ($(TARGET),host)
SOURCES := main.c board_host.c
RUN := ./selftest
else
CC := arm-none-eabi-gcc
SOURCES := main.c board_cortex_m.c
TARGET_FLAGS := -mcpu=$(TARGET) -mthumb -nostartfiles --specs=nano.specs -T cortex_m.ld \
	-Wl,--defsym=flash_bytes=$(FLASH),--defsym=ram_bytes=$(RAM),--print-memory-usage,-z,noexecstack
# With -icount, each instruction takes one emulated nanosecond.
RUN := qemu-system-arm -M $(BOARD_$(TARGET)) -icount shift=0 -nic none -display none -monitor none -serial none \
	-chardev file,id=text,path=/dev/stdout,append=on -semihosting-config enable=on,chardev=text -kernel selftest
endif

.PHONY: selftest run
selftest:
	$(CC) -std=c11 -Wall -Wextra $(TARGET_FLAGS) $(CFLAGS) -I $(EXPORT) $(SOURCES) $(EXPORT)/edge_inspect.o \
		-o $(EXPORT)/selftest

run: selftest
	cd $(EXPORT) && $(RUN)
