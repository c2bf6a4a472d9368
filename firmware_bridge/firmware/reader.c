#include "reader.h"

#include <avr/interrupt.h>
#include <util/atomic.h>

#include "pins.h"

#define LINES (READER_0_PIN | READER_1_PIN)
#define TICK_US 4 /* of timer 0, which wraps every millisecond */
#define SHORTEST_PULSE_US 12
#define LONGEST_PULSE_US 500
#define SILENCE_MS 25 /* ends a frame. Readers leave up to 20 ms between bits. */
#define LONGEST_FRAME 34

/* The interrupts own these. Elsewhere they are used only with interrupts off. */
static struct card frame, finished;
static bool spoilt;
static uint8_t low, low_since, low_ms, quiet_ms, first_gap_ms;

void reader_start(void)
{
    PORTB |= LINES;
    PCMSK0 = LINES;
    PCICR = _BV(PCIE0);
}

/* A key can be four bits with no parity. Only its even pace tells it from noise. */
static bool keeps_pace(void)
{
    if (frame.length == 1)
        first_gap_ms = quiet_ms;
    uint8_t slack = 1 + first_gap_ms / 4;
    return !frame.length || (quiet_ms <= first_gap_ms + slack && quiet_ms + slack >= first_gap_ms);
}

static void on_pulse(bool bit, uint16_t width_us)
{
    if (low_ms > 1 || width_us < SHORTEST_PULSE_US || width_us > LONGEST_PULSE_US)
        spoilt = true;
    else if (frame.length == LONGEST_FRAME || !keeps_pace())
        spoilt = true;
    else {
        frame.bits[frame.length / 8] |= bit << (7 - frame.length % 8);
        frame.length++;
    }
    quiet_ms = 0;
}

ISR(PCINT0_vect)
{
    uint8_t now_low = ~PINB & LINES, now = TCNT0;
    if (now_low == low) /* a spike that was over before we looked */
        return;
    if (now_low == LINES || (low && now_low))
        spoilt = true;
    if (!low)
        low_since = now, low_ms = 0;
    else if (!now_low)
        on_pulse(low == READER_1_PIN, (now >= low_since ? now - low_since : now + OCR0A + 1 - low_since) * TICK_US);
    low = now_low;
}

void reader_tick(void)
{
    if (low && low_ms < UINT8_MAX)
        low_ms++;
    if (quiet_ms < SILENCE_MS && ++quiet_ms == SILENCE_MS) {
        if (!spoilt && !low)
            finished = frame;
        frame = (struct card){0};
        spoilt = false;
    }
}

bool reader_take(struct card *card)
{
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
        *card = finished;
        finished.length = 0;
    }
    return card->length;
}
