/* The conversation with the host, and the safe state when it stops. */
#pragma once
#include "messages.h"

void link_handle(const struct message *message, uint8_t length);
void link_tick(void);
