#include "link.h"

#include <string.h>

#include "frames.h"
#include "inputs.h"
#include "lights.h"
#include "reader.h"
#include "relay.h"
#include "uart.h"
#include "wiegand.h"

#define LAPSE_MS 2500
#define TICKET_MS 250
#define GREETING_MS 250
#define READ_MS 500

static uint16_t safe_in_ms; /* 0 while safe */
static uint16_t greet_in_ms = 1;
static uint8_t ticket_left_ms;
static uint8_t ticket_spent_on; /* the kind of message, or 0 */
static struct ticket ticket;
static struct status status;
static struct read read;
static uint16_t read_left_ms; /* while it lasts, each heartbeat has the read again, in case it was lost */

static void go_safe(void)
{
    relay_off();
    lights_go_safe();
    safe_in_ms = read_left_ms = ticket_left_ms = 0;
}

static void send_status(void)
{
    status.inputs = inputs;
    frames_send(STATUS, &status, sizeof status);
    status.report++;
}

static void send_read(void)
{
    read.beat = status.beat;
    frames_send(READ, &read, sizeof read);
}

static void on_heartbeat(const struct heartbeat *heartbeat)
{
    bool was_safe = !safe_in_ms;
    if (heartbeat->beat == status.beat) /* an echo is no sign of life */
        return;
    if (was_safe)
        status.session = uart_fresh_number();
    safe_in_ms = LAPSE_MS;
    greet_in_ms = GREETING_MS;
    lights_set_nir(heartbeat->nir_light);
    lights_play(&heartbeat->show, was_safe); /* an old outcome must not be shown as if it were new */
    status.beat = heartbeat->beat;
    status.report = 0;
    send_status();
    if (read_left_ms)
        send_read();
}

static void on_ask(uint32_t request)
{
    if (!ticket_left_ms || request != ticket.request) { /* otherwise the host missed our answer */
        ticket = (struct ticket){request, uart_fresh_number()};
        ticket_left_ms = TICKET_MS;
        ticket_spent_on = 0;
    }
    frames_send(TICKET, &ticket, sizeof ticket);
}

static bool is_live(uint32_t number)
{
    return ticket_left_ms && number == ticket.number;
}

static void on_unlock(const struct unlock *unlock)
{
    if (!is_live(unlock->ticket))
        return;
    if (!ticket_spent_on) {
        relay_pulse(unlock->milliseconds);
        ticket_spent_on = UNLOCK;
    }
    if (ticket_spent_on == UNLOCK)
        frames_send(UNLOCKED, &ticket.number, sizeof ticket.number);
}

/* While the lines are busy there is no answer, so the host asks again for as long as its ticket lasts. */
static void on_send_card(const struct send_card *order)
{
    if (!is_live(order->ticket))
        return;
    if (!ticket_spent_on && wiegand_send(&order->card))
        ticket_spent_on = SEND_CARD;
    if (ticket_spent_on == SEND_CARD)
        frames_send(CARD_SENT, &ticket.number, sizeof ticket.number);
}

void link_handle(const struct message *message, uint8_t length)
{
    if (message->kind == HEARTBEAT && length == sizeof message->heartbeat)
        on_heartbeat(&message->heartbeat);
    else if (!safe_in_ms)
        return;
    else if (message->kind == ASK && length == sizeof message->request)
        on_ask(message->request);
    else if (message->kind == UNLOCK && length == sizeof message->unlock)
        on_unlock(&message->unlock);
    else if (message->kind == SEND_CARD && length == sizeof message->send_card)
        on_send_card(&message->send_card);
    else if (message->kind == GOODBYE && length == 0)
        go_safe();
}

void link_tick(void)
{
    struct card card;
    if (read_left_ms)
        read_left_ms--;
    if (reader_take(&card) && safe_in_ms) {
        read = (struct read){.number = uart_fresh_number(), .card = card};
        read_left_ms = READ_MS;
        send_read();
    }
    if (ticket_left_ms)
        ticket_left_ms--;
    if (safe_in_ms && --safe_in_ms == 0)
        go_safe();
    if (safe_in_ms && memcmp(&status.inputs, &inputs, sizeof inputs))
        send_status();
    /* Not only at reset: a board without the DTR line does not reset when the host reconnects. */
    if (--greet_in_ms == 0) {
        greet_in_ms = GREETING_MS;
        frames_send(GREETING, &(uint8_t){LINK_VERSION}, 1);
    }
}
