/* The door panel's firmware, for an ATmega328P at 16 MHz. */
#include <avr/interrupt.h>
#include <avr/sleep.h>
#include <avr/wdt.h>

#include "frames.h"
#include "inputs.h"
#include "lights.h"
#include "link.h"
#include "reader.h"
#include "relay.h"
#include "uart.h"
#include "wiegand.h"

static volatile uint8_t clock_ms;

ISR(TIMER0_COMPA_vect)
{
    relay_tick();
    clock_ms++;
    reader_tick();
    wiegand_tick(); /* last, because it can take 50 us */
}

static void clock_start(void)
{
    TCCR0A = _BV(WGM01);
    TCCR0B = _BV(CS01) | _BV(CS00);
    OCR0A = F_CPU / 64 / 1000 - 1;
    TIMSK0 = _BV(OCIE0A);
}

int main(void)
{
    relay_start();
    MCUSR = 0; /* after a watchdog reset its timeout cannot be set until this is cleared */
    wdt_enable(WDTO_250MS);
    wiegand_start();
    lights_start();
    inputs_start();
    reader_start();
    uart_start();
    clock_start();
    set_sleep_mode(SLEEP_MODE_IDLE);
    sei();

    for (uint8_t done_ms = 0;;) {
        uint8_t byte, length;
        const struct message *message;
        if (done_ms != clock_ms) { /* time comes first, so that a flood of bytes cannot keep a ticket alive */
            done_ms++;
            inputs_tick();
            link_tick();
            lights_tick();
            wdt_reset(); /* only here, where both the interrupt and this loop are seen to run */
        } else if (!uart_read(&byte)) {
            sleep_mode();
        } else if ((message = frames_feed(byte, &length))) {
            link_handle(message, length);
        }
    }
}
