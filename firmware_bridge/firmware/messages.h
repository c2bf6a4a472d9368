/* What the frames carry. vein_bridge/messages.py is the other end, and docs/panel.md explains both. */
#pragma once
#include <stdint.h>

#define LINK_VERSION 3
#define MOST_STEPS 20

enum kind {
    HEARTBEAT = 'H', ASK = 'A', UNLOCK = 'U', SEND_CARD = 'W', GOODBYE = 'B',
    GREETING = 'g', STATUS = 's', TICKET = 't', UNLOCKED = 'u', CARD_SENT = 'w', READ = 'r',
};

/* An AVR is little-endian and pads nothing, so each struct is its own layout on the wire. */
struct show {
    uint8_t number, once_length, loop_length;
    uint8_t once[MOST_STEPS], loop[MOST_STEPS];
};

struct heartbeat {
    uint32_t beat;
    uint8_t nir_light;
    struct show show;
};

struct unlock {
    uint32_t ticket;
    uint16_t milliseconds;
};

struct card {
    uint8_t length, bits[5]; /* the first bit is the first byte's highest */
};

struct send_card {
    uint32_t ticket;
    struct card card;
};

struct message {
    uint8_t kind;
    union {
        struct heartbeat heartbeat;
        uint32_t request;
        struct unlock unlock;
        struct send_card send_card;
    };
};

struct inputs {
    uint8_t presses, holds, exits, door_moves, door_closed;
};

struct status {
    uint32_t beat;
    uint8_t report;
    uint32_t session;
    struct inputs inputs;
};

struct read {
    uint32_t beat, number;
    struct card card;
};

struct ticket {
    uint32_t request, number;
};
