/* Frames to and from the host: a start mark, upper-case hex ending in a CRC-32, a line feed. */
#ifndef LINK_H
#define LINK_H

#include "guard.h"

#define LINK_FORMAT 1
#define REQUEST_BYTES 18
#define REPLY_BYTES 25
#define REPLY_CHARS (2 * REPLY_BYTES + 2)

struct receiver {
    uint8_t bytes[REQUEST_BYTES];
    uint8_t digits;
    bool in_frame;
};

/* Takes one character. Fills `r` and returns true if it ends an intact request. */
bool link_receive(struct receiver *rx, uint8_t character, struct request *r);

void link_reply(char line[REPLY_CHARS], const struct guard *g, uint8_t inputs, uint16_t counter,
                enum result result);

#endif
