/* The two buttons and the door contact, debounced and counted. */
#pragma once
#include "messages.h"

extern struct inputs inputs;

void inputs_start(void);
void inputs_tick(void);
