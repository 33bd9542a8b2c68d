/* Visits every reachable state of the step function, under every input, tick, request and
 * reboot, beside a monitor that works out on its own whether the relay may be on.
 *
 *   search        arms with 1 ms, the default and the ceiling
 *   search all    arms with every timeout from 1 ms to the ceiling
 *
 * The boot id, challenge and counter are only ever compared, so each is held at one value and a
 * request is right or wrong relative to it. While the relay is off, the heartbeat's age and
 * timeout are only reported, and are held at their most permissive values. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "guard.h"

enum { BOOT_ID = 7, CHALLENGE = 99, COUNTER = 0xFFFF, NEXT = 0, CEILING_MS = 2000 };

struct state {
    struct guard guard;
    uint16_t silence_ms, limit_ms;
    bool authorised, button_owed, button_was_down;
};

static const struct request REQUESTS[] = {
    {.kind = KIND_NONE},
    {.kind = KIND_STATUS},
    {.kind = KIND_TRIP},
    {BOOT_ID, CHALLENGE, NEXT, 500, KIND_TRIP + 1},
    {BOOT_ID, CHALLENGE, NEXT, 0, KIND_BEAT},
    {BOOT_ID + 1, CHALLENGE, NEXT, 0, KIND_BEAT},
    {BOOT_ID, CHALLENGE + 1, NEXT, 0, KIND_BEAT},
    {BOOT_ID, CHALLENGE, COUNTER, 0, KIND_BEAT},
    {BOOT_ID, CHALLENGE, COUNTER - 1, 0, KIND_BEAT},
    {BOOT_ID + 1, CHALLENGE, NEXT, 500, KIND_ARM},
    {BOOT_ID, CHALLENGE + 1, NEXT, 500, KIND_ARM},
    {BOOT_ID, CHALLENGE, NEXT, 0, KIND_ARM},
    {BOOT_ID, CHALLENGE, NEXT, 1, KIND_ARM},
    {BOOT_ID, CHALLENGE, NEXT, 500, KIND_ARM},
    {BOOT_ID, CHALLENGE, NEXT, CEILING_MS, KIND_ARM},
    {BOOT_ID, CHALLENGE, NEXT, CEILING_MS + 1, KIND_ARM},
};

static struct state *states; /* in the order found, which makes it the queue too */
static uint32_t *slots;      /* open addressing: 1 + an index into states */
static uint32_t count, capacity;
static uint64_t transitions;

static void require(bool holds, const char *promise)
{
    if (!holds) {
        printf("violated: %s\n", promise);
        exit(1);
    }
}

static void visit(struct state *s)
{
    static struct state last;
    s->guard.challenge = CHALLENGE;
    s->guard.counter = COUNTER;
    if (!s->guard.relay) {
        s->guard.age_ms = s->silence_ms = 0;
        s->guard.timeout_ms = s->limit_ms = CEILING_MS;
        s->authorised = false;
    }
    if (!memcmp(s, &last, sizeof last))
        return;
    memcpy(&last, s, sizeof last);

    uint32_t words[sizeof *s / 4];
    uint64_t hash = 0;
    memcpy(words, s, sizeof words);
    for (size_t i = 0; i < sizeof words / 4; i++)
        hash = (hash ^ hash >> 29 ^ words[i]) * 0x9E3779B97F4A7C15;
    uint32_t slot = (hash >> 32) & (2 * capacity - 1);
    for (; slots[slot]; slot = (slot + 1) & (2 * capacity - 1))
        if (!memcmp(s, &states[slots[slot] - 1], sizeof *s))
            return;
    require(count < capacity, "the states fit in memory");
    memcpy(&states[count], s, sizeof *s);
    slots[slot] = ++count;
}

static void boot(struct memory stored, bool button_owed)
{
    for (int by_watchdog = 0; by_watchdog < 2; by_watchdog++) {
        struct state s;
        memset(&s, 0, sizeof s);
        guard_boot(&s.guard, BOOT_ID, stored, by_watchdog);
        s.button_owed = button_owed;
        require(!s.guard.relay, "the relay starts off");
        visit(&s);
    }
}

/* Returns true if the request counts as proof that the host is alive. */
static bool monitor(struct state *s, uint8_t inputs, enum tick tick, const struct request *r)
{
    bool healthy = (inputs & IN_ESTOP_A) && (inputs & IN_ESTOP_B) && (inputs & IN_DOOR);
    bool current = r->boot_id == BOOT_ID && r->challenge == CHALLENGE;

    s->silence_ms += tick != TICK_NONE;
    if (!healthy || s->silence_ms >= s->limit_ms || r->kind == KIND_TRIP)
        s->authorised = false;

    if (!healthy)
        s->button_owed = true;
    else if (s->button_was_down && !(inputs & IN_BUTTON))
        s->button_owed = false;
    s->button_was_down = s->button_owed && healthy && (inputs & IN_BUTTON);

    bool arms = r->kind == KIND_ARM && current && !s->authorised && !s->button_owed &&
                (inputs & IN_CONTACTOR_RELEASED) && r->timeout_ms <= CEILING_MS;
    bool beats = r->kind == KIND_BEAT && current && s->authorised && r->counter == NEXT;
    if (arms) {
        s->authorised = true;
        s->limit_ms = r->timeout_ms;
    }
    if (arms || beats)
        s->silence_ms = 0;
    return arms || beats;
}

/* Returns true if the step armed the guard. */
static bool follow(const struct state *from, uint8_t inputs, enum tick tick,
                   const struct request *r)
{
    struct state s;
    memcpy(&s, from, sizeof s);
    bool proof = monitor(&s, inputs, tick, r);
    enum result result = guard_step(&s.guard, inputs, tick, r);
    transitions++;

    if (s.guard.relay) {
        require((inputs & 7) == 7, "relay on implies e-stop and door closed");
        require(s.silence_ms < s.limit_ms, "relay on implies a fresh heartbeat");
        require(!s.button_owed, "relay on implies the button was pressed after an opening");
        require(s.authorised, "relay on implies armed");
        require(s.guard.age_ms == s.silence_ms, "only a current request counts as a heartbeat");
        require(!proof || s.guard.challenge != CHALLENGE, "a challenge is used once");
    } else {
        require(!from->guard.relay || s.guard.cause != CAUSE_NONE, "a trip has a cause");
        require(from->guard.cause == CAUSE_NONE || s.guard.cause == from->guard.cause,
                "the first cause is kept");
    }
    visit(&s);
    return r->kind == KIND_ARM && result == RESULT_OK;
}

static void explore(const struct state *from, bool every_timeout)
{
    boot(guard_memory(&from->guard), from->button_owed);
    for (uint8_t inputs = 0; inputs <= IN_ALL; inputs++) {
        for (enum tick tick = TICK_NONE; tick <= TICK_SLOW; tick++) {
            bool armed = false;
            for (size_t i = 0; i < sizeof REQUESTS / sizeof *REQUESTS; i++)
                armed |= follow(from, inputs, tick, &REQUESTS[i]);
            struct request arm = {BOOT_ID, CHALLENGE, NEXT, 1, KIND_ARM};
            for (; every_timeout && armed && arm.timeout_ms <= CEILING_MS; arm.timeout_ms++)
                follow(from, inputs, tick, &arm);
        }
    }
}

int main(int argc, char **argv)
{
    bool every_timeout = argc == 2 && !strcmp(argv[1], "all");
    if (argc > 1 && !every_timeout) {
        fputs("usage: search [all]\n", stderr);
        return 2;
    }
    capacity = 1u << (every_timeout ? 23 : 18);
    states = calloc(capacity, sizeof *states);
    slots = calloc(2 * capacity, sizeof *slots);
    require(states && slots, "the states fit in memory");

    for (uint32_t bits = 0; bits <= 0xFFFF; bits++)
        boot((struct memory){bits & 0xFF, bits >> 8}, bits != 0xFFFF);

    uint32_t relay_on = 0;
    for (uint32_t i = 0; i < count; i++) {
        relay_on += states[i].guard.relay;
        explore(&states[i], every_timeout);
    }
    require(relay_on > 0, "the relay can come on");
    printf("{\"states\": %u, \"relay_on\": %u, \"transitions\": %llu}\n", count, relay_on,
           (unsigned long long)transitions);
    return 0;
}
