#include "link.h"

#define CRC_BYTES 4

static uint32_t crc32(const uint8_t *bytes, uint8_t count)
{
    uint32_t crc = UINT32_MAX;
    while (count--) {
        crc ^= *bytes++;
        for (uint8_t bit = 0; bit < 8; bit++)
            crc = crc & 1 ? crc >> 1 ^ UINT32_C(0xEDB88320) : crc >> 1;
    }
    return ~crc;
}

/* Little-endian throughout: the CRC keeps its guarantee on bursts only in that order. */
static uint32_t get(const uint8_t *bytes, uint8_t count)
{
    uint32_t value = 0;
    while (count--)
        value = value << 8 | bytes[count];
    return value;
}

static uint8_t *put(uint8_t *bytes, uint8_t count, uint32_t value)
{
    for (; count--; value >>= 8)
        *bytes++ = (uint8_t)value;
    return bytes;
}

static bool parse(const uint8_t *bytes, struct request *r)
{
    const uint8_t body = REQUEST_BYTES - CRC_BYTES;
    if (get(bytes + body, CRC_BYTES) != crc32(bytes, body) || bytes[0] != LINK_FORMAT ||
        bytes[1] == KIND_NONE)
        return false;
    r->kind = bytes[1];
    r->counter = (uint16_t)get(bytes + 2, 2);
    r->boot_id = get(bytes + 4, 4);
    r->challenge = get(bytes + 8, 4);
    r->timeout_ms = (uint16_t)get(bytes + 12, 2);
    return true;
}

bool link_receive(struct receiver *rx, uint8_t character, struct request *r)
{
    /* The start mark always starts afresh, so a trip gets through after half a frame. */
    if (character == '>') {
        rx->in_frame = true;
        rx->digits = 0;
        return false;
    }
    if (!rx->in_frame)
        return false;

    bool full = rx->digits == 2 * REQUEST_BYTES;
    bool decimal = character >= '0' && character <= '9';
    if (!full && (decimal || (character >= 'A' && character <= 'F'))) {
        uint8_t *byte = &rx->bytes[rx->digits++ / 2];
        *byte = (uint8_t)(*byte << 4 | (decimal ? character - '0' : character - 'A' + 10));
        return false;
    }
    rx->in_frame = false;
    return full && character == '\n' && parse(rx->bytes, r);
}

static char hex_digit(uint8_t nibble)
{
    return (char)(nibble < 10 ? '0' + nibble : 'A' + nibble - 10);
}

void link_reply(char line[REPLY_CHARS], const struct guard *g, uint8_t inputs, uint16_t counter,
                enum result result)
{
    uint8_t bytes[REPLY_BYTES], *at = bytes;
    *at++ = LINK_FORMAT;
    *at++ = (uint8_t)result;
    at = put(at, 2, counter);
    at = put(at, 4, g->boot_id);
    at = put(at, 4, g->challenge);
    at = put(at, 2, g->timeout_ms);
    at = put(at, 2, g->age_ms);
    *at++ = g->relay;
    *at++ = g->cause;
    *at++ = g->latch;
    *at++ = g->discrepancy;
    *at++ = inputs;
    put(at, CRC_BYTES, crc32(bytes, REPLY_BYTES - CRC_BYTES));

    *line++ = '<';
    for (uint8_t i = 0; i < REPLY_BYTES; i++) {
        *line++ = hex_digit(bytes[i] >> 4);
        *line++ = hex_digit(bytes[i] & 0x0F);
    }
    *line = '\n';
}
