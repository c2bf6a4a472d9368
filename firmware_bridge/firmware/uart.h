/* 115200 baud, 8N1. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

void uart_start(void);
bool uart_read(uint8_t *byte);
void uart_write(uint8_t byte);

/* A number that will not come again, even after a reset. It is no secret. */
uint32_t uart_fresh_number(void);
