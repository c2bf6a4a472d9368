#include "inputs.h"

#include <stdbool.h>
#include <util/delay.h>

#include "pins.h"

#define DEBOUNCE_MS 20
#define HOLD_MS 3000

struct contact {
    uint8_t pin, differed_ms;
    bool closed;
};

struct inputs inputs;
static struct contact button = {.pin = BUTTON_PIN}, exit_button = {.pin = EXIT_PIN}, door = {.pin = DOOR_PIN};
static uint16_t hold_in_ms; /* 0 unless the button is down and has not counted yet */

static bool reads_closed(const struct contact *contact)
{
    return !(PIND & contact->pin);
}

static bool changed(struct contact *contact)
{
    contact->differed_ms = reads_closed(contact) == contact->closed ? 0 : contact->differed_ms + 1;
    if (contact->differed_ms < DEBOUNCE_MS)
        return false;
    contact->differed_ms = 0;
    contact->closed = !contact->closed;
    return true;
}

void inputs_start(void)
{
    PORTD |= BUTTON_PIN | EXIT_PIN | DOOR_PIN;
    _delay_ms(1); /* for the pull-ups to charge a long cable */
    /* A button that is stuck down at reset counts for nothing. */
    button.closed = reads_closed(&button);
    exit_button.closed = reads_closed(&exit_button);
    inputs.door_closed = door.closed = reads_closed(&door);
}

void inputs_tick(void)
{
    if (changed(&button)) {
        if (!button.closed && hold_in_ms)
            inputs.presses++;
        hold_in_ms = button.closed ? HOLD_MS : 0;
    } else if (hold_in_ms && --hold_in_ms == 0) {
        inputs.holds++;
    }
    if (changed(&exit_button) && exit_button.closed)
        inputs.exits++;
    if (changed(&door)) {
        inputs.door_moves++;
        inputs.door_closed = door.closed;
    }
}
