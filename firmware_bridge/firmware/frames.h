/* SLIP framing (RFC 1055) with a CRC-32. vein_bridge/frames.py is the other end. */
#pragma once
#include "messages.h"

/* The message that `byte` completes, with the length of its fields; otherwise NULL. */
const struct message *frames_feed(uint8_t byte, uint8_t *length);

void frames_send(uint8_t kind, const void *fields, uint8_t length);
