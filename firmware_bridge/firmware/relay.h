#pragma once
#include <stdint.h>

void relay_start(void);
void relay_pulse(uint16_t milliseconds);
void relay_off(void);

/* Call from the millisecond interrupt, so that a stuck main loop cannot stretch a pulse. */
void relay_tick(void);
