/* Runs firmware under simavr in real time: board FIRMWARE.elf, board FIRMWARE.hex or board BOOTLOADER.hex
 *
 * Standard input is pairs of bytes, a command and its value:
 *   b  a byte for the UART        c  which of port D's contacts are closed
 *   r  reset                      h  hang the program; the value says whether interrupts stay on
 *   w  add to a script for the reader's lines: which are low (top two bits), for n*n*10 us (the rest)
 *   p  play that script
 * Standard output is lines of "simulated-milliseconds name value". */
#define _GNU_SOURCE
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "avr_ioport.h"
#include "avr_uart.h"
#include "sim_avr.h"
#include "sim_elf.h"
#include "sim_hex.h"

enum { PINB_AT = 0x23, PORTB_AT = 0x25, DDRB_AT = 0x24, DDRC_AT = 0x27, PORTC_AT = 0x28 };
enum { PIND_AT = 0x29, DDRD_AT = 0x2A, PORTD_AT = 0x2B, TCCR1A_AT = 0x80, OCR1AL_AT = 0x88 };
enum { CYCLES_PER_MS = 16000, CYCLES_PER_BYTE = 1389, CONTACTS = 0x1C, PATIENCE_MS = 5 };
enum { SPARE_FLASH = 0x7000, BOOT_SECTION = 0x7C00 };

static avr_t *avr;
static uint8_t queue[65536], closed;
static uint16_t queued, sent; /* they wrap with the queue */
static int uart_is_full;
static uint8_t script[65536], reader_low;
static uint16_t scripted, playable, played;
static int playing;

static void say(const char *name, int value)
{
    printf("%.4f %s %d\n", (double)avr->cycle / CYCLES_PER_MS, name, value);
}

static void say_if_changed(const char *name, int value, int *last)
{
    if (value != *last)
        say(name, *last = value);
}

static void on_byte(avr_irq_t *irq, uint32_t byte, void *unused) { say("byte", byte); }
static void on_flow(avr_irq_t *irq, uint32_t value, void *full) { uart_is_full = full != NULL; }
static void never_sleep(avr_t *unused, avr_cycle_count_t cycles) {}
static avr_irq_t *uart(int irq) { return avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), irq); }

/* Looks after every instruction, so that no glitch is missed. */
static void wire_pins(void)
{
    static int relay, indicators, nir, wiegand;
    const uint8_t *io = avr->data;
    /* 1 is driven high; 2 is only pulled up, which could still switch a transistor. */
    say_if_changed("relay", io[PORTD_AT] & 0x80 ? (io[DDRD_AT] & 0x80 ? 1 : 2) : 0, &relay);
    /* 1 is DATA0 and 2 is DATA1; a line that is only pulled up adds 4 or 8. */
    int high = io[PORTD_AT] >> 5 & 3;
    say_if_changed("wiegand", high | (high & ~(io[DDRD_AT] >> 5)) << 2, &wiegand);
    say_if_changed("indicators", io[PORTC_AT] & io[DDRC_AT], &indicators);
    say_if_changed("nir", io[DDRB_AT] & 2 && io[TCCR1A_AT] & 0x80 ? io[OCR1AL_AT] : io[PORTB_AT] & 2, &nir);
    avr->data[PIND_AT] = io[PORTD_AT] & CONTACTS & ~closed; /* high only through a pull-up */
    avr->data[PINB_AT] = io[PORTB_AT] & ~(reader_low << 2);
}

/* A timer, so that it wakes a sleeping processor at the right cycle. */
static avr_cycle_count_t play(avr_t *unused, avr_cycle_count_t when, void *nothing)
{
    uint8_t step = (playing = played != playable) ? script[played++] : 0, n = step & 63;
    reader_low = step >> 6;
    for (int line = 0; line < 2; line++)
        avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ('B'), 2 + line), !(reader_low >> line & 1));
    if (!playing)
        say("played", played);
    return playing ? when + (n ? n * n * 10 : 2) * CYCLES_PER_MS / 1000 : 0;
}

static void obey(uint8_t command, uint8_t value)
{
    if (command == 'b') {
        queue[queued++] = value;
    } else if (command == 'c') {
        say("contacts", closed = value);
    } else if (command == 'w') {
        script[scripted++] = value;
    } else if (command == 'p') {
        playable = scripted;
        if (!playing)
            avr_cycle_timer_register(avr, 1, play, NULL);
    } else if (command == 'r') {
        avr_reset(avr);
        avr_regbit_set(avr, avr->reset_flags.extrf); /* a bootloader listens only after this kind */
    } else if (command == 'h') {
        say("hang", value);
        avr->flash[SPARE_FLASH] = 0xFF, avr->flash[SPARE_FLASH + 1] = 0xCF; /* rjmp to itself */
        avr->pc = SPARE_FLASH;
        avr->state = cpu_Running;
        avr->sreg[S_I] = value;
    }
}

static double wall_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void read_commands(int wait_ms)
{
    uint8_t pairs[512];
    if (poll(&(struct pollfd){.fd = 0, .events = POLLIN}, 1, wait_ms) <= 0)
        return;
    ssize_t length = read(0, pairs, sizeof pairs);
    if (length <= 0)
        exit(0);
    for (ssize_t at = 0; at < length; at += 2)
        obey(pairs[at], pairs[at + 1]);
}

static void run_one_ms(void)
{
    static avr_cycle_count_t next_byte_at;
    for (avr_cycle_count_t end = avr->cycle + CYCLES_PER_MS; avr->cycle < end;) {
        if (avr->pc == avr->reset_pc) {
            say("boot", 1);
            uart_is_full = 0;
        }
        if (sent != queued && !uart_is_full && avr->cycle >= next_byte_at) {
            avr_raise_irq(uart(UART_IRQ_INPUT), queue[sent++]);
            next_byte_at = avr->cycle + CYCLES_PER_BYTE;
        }
        int state = avr_run(avr);
        if (state == cpu_Done || state == cpu_Crashed)
            exit(1);
        wire_pins();
    }
}

static void load(const char *path)
{
    elf_firmware_t firmware = {0};
    if (strstr(path, ".hex")) {
        ihex_chunk_p chunks;
        if (read_ihex_chunks(path, &chunks) < 1)
            exit(2);
        firmware.flash = chunks->data, firmware.flashsize = chunks->size;
        /* Debian's Optiboot outgrows its 512 bytes. Its jumps are relative, so it runs from lower down. */
        if (chunks->baseaddr)
            avr->pc = avr->reset_pc = firmware.flashbase = BOOT_SECTION;
    } else if (elf_read_firmware(path, &firmware)) {
        exit(2);
    }
    firmware.frequency = CYCLES_PER_MS * 1000;
    avr_load_firmware(avr, &firmware);
    avr->codeend = avr->flashend;
}

int main(int count, char **arguments)
{
    uint32_t no_flags = 0; /* by default the UART prints, and sleeps when polled */
    if (count != 2)
        return 2;
    avr = avr_make_mcu_by_name("atmega328p");
    avr_init(avr);
    load(arguments[1]);
    avr->sleep = never_sleep;
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
    avr_irq_register_notify(uart(UART_IRQ_OUTPUT), on_byte, NULL);
    avr_irq_register_notify(uart(UART_IRQ_OUT_XON), on_flow, NULL);
    avr_irq_register_notify(uart(UART_IRQ_OUT_XOFF), on_flow, &uart_is_full);

    for (double started = wall_ms(), clock_at = 0;;) {
        double now = (double)avr->cycle / CYCLES_PER_MS, ahead = now - (wall_ms() - started);
        if (ahead < -PATIENCE_MS) /* starved: racing to catch up would shorten a press */
            started -= ahead + PATIENCE_MS;
        read_commands(ahead > 0 ? (int)ahead : 0);
        run_one_ms();
        if (now >= clock_at) {
            say("clock", 0);
            clock_at = now + 5;
        }
        fflush(stdout);
    }
}
