#include "relay.h"

#include <util/atomic.h>

#include "pins.h"

#define LONGEST_PULSE_MS 10000

static volatile uint16_t left_ms;

void relay_start(void)
{
    relay_off();
    DDRD |= RELAY_PIN;
}

void relay_pulse(uint16_t milliseconds)
{
    if (milliseconds == 0)
        return;
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
        left_ms = milliseconds < LONGEST_PULSE_MS ? milliseconds : LONGEST_PULSE_MS;
        PORTD |= RELAY_PIN;
    }
}

void relay_off(void)
{
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
        left_ms = 0;
        PORTD &= ~RELAY_PIN;
    }
}

void relay_tick(void)
{
    if (left_ms > 1)
        left_ms--;
    else
        relay_off();
}
