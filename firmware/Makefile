# make          the image, build/guard.hex (gcc-avr, avr-libc)
# make host     the emulator, the state search and the logic as a library (libsimavr-dev, libelf-dev)
# make search   check every reachable state
# make flash PORT=/dev/ttyACM0
BUILD ?= build
WARNINGS = -std=gnu11 -Wall -Wextra -Werror
LOGIC = src/guard.c src/link.c
HEADERS = src/guard.h src/link.h

.PHONY: image host search flash clean
.DELETE_ON_ERROR:

image: $(BUILD)/guard.hex
host: $(BUILD)/emulator $(BUILD)/search $(BUILD)/libguard.so

search: $(BUILD)/search
	$<

flash: $(BUILD)/guard.hex
	avrdude -p m328p -c arduino -b 115200 -P $(or $(PORT),$(error set PORT)) -U flash:w:$<:i

clean:
	rm -rf $(BUILD)

$(BUILD):
	mkdir -p $@

$(BUILD)/guard.elf: src/main.c $(LOGIC) $(HEADERS) | $(BUILD)
	avr-gcc $(WARNINGS) -mmcu=atmega328p -DF_CPU=16000000UL -O2 -flto -o $@ $(filter %.c,$^)

$(BUILD)/guard.hex: $(BUILD)/guard.elf
	avr-objcopy -O ihex -j .text -j .data $< $@

$(BUILD)/emulator: host/emulator.c | $(BUILD)
	$(CC) $(WARNINGS) -O2 -o $@ $< -lsimavr -lelf

$(BUILD)/search: host/search.c src/guard.c $(HEADERS) | $(BUILD)
	$(CC) $(WARNINGS) -O2 -flto -Isrc -o $@ $(filter %.c,$^)

$(BUILD)/libguard.so: $(LOGIC) $(HEADERS) | $(BUILD)
	$(CC) $(WARNINGS) -O2 -shared -fPIC -o $@ $(LOGIC)
