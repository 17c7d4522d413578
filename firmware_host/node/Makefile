# `make` builds the reference firmware; `make run` runs it in the emulator, on a pseudo-terminal.
BUILD ?= build
WARNINGS = -std=c99 -Wall -Wextra -Wpedantic -Wconversion -Werror
FIRMWARE = er_link.c reference/main.c reference/mps2.c reference/startup.c

$(BUILD)/node.elf: $(FIRMWARE) er_link.h reference/board.h reference/mps2.ld
	mkdir -p $(BUILD)
	arm-none-eabi-gcc $(WARNINGS) -O2 -mcpu=cortex-m4 -mthumb -ffreestanding -nostdlib \
	    -T reference/mps2.ld $(FIRMWARE) -lgcc -o $@

# The library alone, for this computer.
$(BUILD)/er_link.so: er_link.c er_link.h
	mkdir -p $(BUILD)
	$(CC) $(WARNINGS) -O2 -shared -fPIC er_link.c -o $@

.PHONY: run
run: $(BUILD)/node.elf
	qemu-system-arm -M mps2-an386 -display none -monitor none -serial pty -kernel $<
