#include "uart.h"

#include <avr/interrupt.h>
#include <util/atomic.h>

#define BAUD 115200
#define BAUD_TOL 3 /* 16 MHz gives 2.1% fast, as on every Arduino */
#include <util/setbaud.h>

static volatile uint8_t ring[256], head, tail; /* the indices wrap by themselves */

/* Stirred by the time of each byte's arrival, and not cleared at reset. */
static uint32_t pool __attribute__((section(".noinit")));

void uart_start(void)
{
    UCSR0A = USE_2X ? _BV(U2X0) : 0;
    UCSR0C = _BV(UCSZ01) | _BV(UCSZ00);
    UBRR0 = UBRR_VALUE;
    UCSR0B = _BV(RXEN0) | _BV(TXEN0) | _BV(RXCIE0);
}

ISR(USART_RX_vect)
{
    uint8_t byte = UDR0;
    pool = pool * 33 + TCNT1L + byte;
    if ((uint8_t)(head + 1) != tail) /* otherwise the frame fails its checksum */
        ring[head++] = byte;
}

bool uart_read(uint8_t *byte)
{
    if (head == tail)
        return false;
    *byte = ring[tail];
    tail++;
    return true;
}

void uart_write(uint8_t byte)
{
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = byte;
}

uint32_t uart_fresh_number(void)
{
    uint32_t number = 0;
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) number = ++pool;
    return number;
}
