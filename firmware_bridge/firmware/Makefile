# make               builds build/panel.hex
# make flash PORT=   builds it and writes it to an Arduino Uno or Nano through its bootloader
BUILD ?= build
PROGRAMMER ?= arduino
BAUD ?= 115200
AVRDUDE ?= avrdude
FLAGS := -mmcu=atmega328p -DF_CPU=16000000UL -std=gnu11 -Os -Wall -Wextra -Werror

.PHONY: flash clean
.DELETE_ON_ERROR:

$(BUILD)/panel.hex: $(BUILD)/panel.elf
	avr-objcopy -O ihex -j .text -j .data $< $@

$(BUILD)/panel.elf: $(wildcard *.c *.h) Makefile
	$(if $(shell command -v avr-gcc),,$(error avr-gcc is missing. Run: sudo apt install gcc-avr avr-libc avrdude))
	mkdir -p $(BUILD)
	avr-gcc $(FLAGS) $(filter %.c,$^) -o $@

flash: $(BUILD)/panel.hex
	$(if $(PORT),,$(error Name the board's port: make flash PORT=/dev/ttyUSB0))
	$(AVRDUDE) -p atmega328p -c $(PROGRAMMER) -P $(PORT) -b $(BAUD) -U flash:w:$<:i

clean:
	rm -f $(BUILD)/panel.elf $(BUILD)/panel.hex
