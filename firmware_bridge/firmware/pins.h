/* Wiring, with Arduino's names. D13 is left alone because the bootloader blinks it. */
#pragma once
#include <avr/io.h>

#define BUTTON_PIN _BV(PD2)    /* D2, to ground */
#define EXIT_PIN _BV(PD3)      /* D3, to ground */
#define DOOR_PIN _BV(PD4)      /* D4, to ground while the door is closed */
#define DATA_0_PIN _BV(PD5)    /* D5, high makes a transistor pull Wiegand's DATA0 low */
#define DATA_1_PIN _BV(PD6)    /* D6, the same for DATA1 */
#define RELAY_PIN _BV(PD7)     /* D7, high unlocks */
#define NIR_PIN _BV(PB1)       /* D9, timer 1's PWM */
#define READER_0_PIN _BV(PB2)  /* D10, a card reader's or keypad's DATA0, which pulses low */
#define READER_1_PIN _BV(PB3)  /* D11, its DATA1 */
#define INDICATOR_PINS 0x0F    /* A0 to A3: red, green, blue, buzzer, in the order of a step's bits */
