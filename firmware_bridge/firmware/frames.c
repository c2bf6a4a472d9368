#include "frames.h"

#include <stddef.h>
#include <string.h>

#include "uart.h"

enum { END = 0xC0, ESCAPE = 0xDB, ESCAPED_END = 0xDC, ESCAPED_ESCAPE = 0xDD };
#define CRC_BYTES 4

static uint8_t body[sizeof(struct message) + CRC_BYTES], filled;
static bool escaped, damaged;

/* The same as zlib's crc32(). */
static uint32_t crc32(uint32_t crc, const uint8_t *bytes, uint8_t length)
{
    crc = ~crc;
    while (length--) {
        crc ^= *bytes++;
        for (uint8_t bit = 0; bit < 8; bit++)
            crc = crc & 1 ? crc >> 1 ^ 0xEDB88320 : crc >> 1;
    }
    return ~crc;
}

static bool is_whole(void)
{
    if (damaged || escaped || filled <= CRC_BYTES)
        return false;
    uint32_t crc = crc32(0, body, filled - CRC_BYTES);
    return memcmp(&crc, body + filled - CRC_BYTES, CRC_BYTES) == 0;
}

const struct message *frames_feed(uint8_t byte, uint8_t *length)
{
    if (byte == END) {
        bool whole = is_whole();
        *length = filled - 1 - CRC_BYTES;
        filled = escaped = damaged = 0;
        return whole ? (const struct message *)body : NULL;
    }
    if (escaped) {
        damaged |= byte != ESCAPED_END && byte != ESCAPED_ESCAPE;
        byte = byte == ESCAPED_END ? END : ESCAPE;
        escaped = false;
    } else if (byte == ESCAPE) {
        escaped = true;
        return NULL;
    }
    if (filled < sizeof body)
        body[filled++] = byte;
    else
        damaged = true;
    return NULL;
}

static void write_escaped(const void *bytes, uint8_t length)
{
    for (const uint8_t *byte = bytes; length--; byte++) {
        if (*byte == END || *byte == ESCAPE) {
            uart_write(ESCAPE);
            uart_write(*byte == END ? ESCAPED_END : ESCAPED_ESCAPE);
        } else {
            uart_write(*byte);
        }
    }
}

void frames_send(uint8_t kind, const void *fields, uint8_t length)
{
    uint32_t crc = crc32(crc32(0, &kind, 1), fields, length);
    uart_write(END);
    write_escaped(&kind, 1);
    write_escaped(fields, length);
    write_escaped(&crc, CRC_BYTES);
    uart_write(END);
}
