#include "lights.h"

#include "pins.h"

#define STEP_MS 100
#define FAST_PWM_8_BIT _BV(WGM10)

static struct show show;
static uint8_t once_at, loop_at, step_ms;

void lights_start(void)
{
    DDRC |= INDICATOR_PINS;
    DDRB |= NIR_PIN;
    TCCR1A = FAST_PWM_8_BIT;
    TCCR1B = _BV(WGM12) | _BV(CS10); /* 62.5 kHz: many periods in one exposure, so no bands */
    lights_go_safe();
}

void lights_set_nir(uint8_t level)
{
    OCR1A = level;
    /* At 0 the timer would still give a spike each period. */
    TCCR1A = level ? FAST_PWM_8_BIT | _BV(COM1A1) : FAST_PWM_8_BIT;
}

void lights_play(const struct show *wanted, bool loop_only)
{
    if (wanted->once_length > MOST_STEPS || wanted->loop_length > MOST_STEPS)
        return;
    if (loop_only || wanted->number != show.number) {
        once_at = loop_only ? MOST_STEPS : 0;
        loop_at = step_ms = 0;
    }
    show = *wanted;
}

void lights_go_safe(void)
{
    static const struct show no_host = {.loop_length = MOST_STEPS, .loop = {1}};
    lights_set_nir(0);
    lights_play(&no_host, true);
}

void lights_tick(void)
{
    bool in_once = once_at < show.once_length;
    if (loop_at >= show.loop_length)
        loop_at = 0;
    PORTC = (in_once ? show.once[once_at] : show.loop[loop_at]) & INDICATOR_PINS;
    if (++step_ms < STEP_MS)
        return;
    step_ms = 0;
    if (in_once)
        once_at++;
    else
        loop_at++;
}
