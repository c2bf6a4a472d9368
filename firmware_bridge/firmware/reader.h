/* A Wiegand card reader or keypad, as an input. The host checks parity, and knows what the bits mean. */
#pragma once
#include <stdbool.h>

#include "messages.h"

void reader_start(void);

/* Call from the millisecond interrupt. The main loop is too uneven to time a frame. */
void reader_tick(void);

/* True, with `card` filled in, once for each clean frame. */
bool reader_take(struct card *card);
