/* The status light, the buzzer and the near-infrared light. */
#pragma once
#include <stdbool.h>

#include "messages.h"

void lights_start(void);
void lights_set_nir(uint8_t level);

/* A show starts over only when its number changes. With `loop_only` its first part is passed over. */
void lights_play(const struct show *wanted, bool loop_only);

/* Near-infrared off, and a short red blink every two seconds. */
void lights_go_safe(void);

void lights_tick(void);
