#include "guard.h"

#define IN_READY (IN_ESTOP | IN_DOOR | IN_CONTACTOR_RELEASED)

/* Four ones and four zeros: no half-written code can read as another. */
static uint8_t latch_code(uint8_t cause)
{
    return (uint8_t)(cause << 4 | (cause ^ 0x0F));
}

/* Full period: no challenge comes twice in 2^32. It proves recency, not identity. */
static void renew_challenge(struct guard *g)
{
    g->challenge = g->challenge * UINT32_C(1664525) + UINT32_C(1013904223);
}

static void trip(struct guard *g, uint8_t cause)
{
    if (g->relay)
        g->contactor_ticks = 0;
    g->relay = false;
    g->arm_ticks = 0;
    if (g->cause == CAUSE_NONE)
        g->cause = cause;
}

static void trip_and_latch(struct guard *g, uint8_t cause)
{
    trip(g, cause);
    if (g->latch == CAUSE_NONE)
        g->latch = cause;
}

/* True once a condition has held for `limit` slow ticks. */
static bool persists(uint8_t *ticks, bool condition, enum tick tick, uint8_t limit)
{
    if (!condition)
        *ticks = 0;
    else if (tick == TICK_SLOW && *ticks < limit)
        ++*ticks;
    return *ticks == limit;
}

static void watch_contacts(struct guard *g, uint8_t inputs, enum tick tick)
{
    uint8_t channels = inputs & IN_ESTOP;
    if (channels != IN_ESTOP)
        trip_and_latch(g, CAUSE_ESTOP);
    if (!(inputs & IN_DOOR))
        trip_and_latch(g, CAUSE_DOOR);

    bool disagree = channels == IN_ESTOP_A || channels == IN_ESTOP_B;
    if (persists(&g->discrepancy_ticks, disagree, tick, DISCREPANCY_TICKS))
        g->discrepancy = true;
    if (channels == 0)
        g->discrepancy = false;

    bool released = inputs & IN_CONTACTOR_RELEASED;
    if (persists(&g->contactor_ticks, released == g->relay, tick, CONTACTOR_TICKS))
        trip_and_latch(g, CAUSE_CONTACTOR);
}

/* The whole press must come after the fault has gone, so a jammed button clears nothing. */
static void watch_button(struct guard *g, uint8_t inputs, enum tick tick)
{
    if (g->latch == CAUSE_NONE || g->discrepancy || (inputs & IN_READY) != IN_READY) {
        g->button = 0;
    } else if (inputs & IN_BUTTON) {
        if (tick != TICK_NONE && g->button > 0 && g->button <= BUTTON_HOLD_MS)
            g->button++;
    } else if (g->button > BUTTON_HOLD_MS) {
        g->latch = CAUSE_NONE;
        g->button = 0;
    } else {
        g->button = 1;
    }
}

static bool answers_challenge(const struct guard *g, const struct request *r)
{
    return r->boot_id == g->boot_id && r->challenge == g->challenge;
}

static void feed(struct guard *g, const struct request *r)
{
    g->age_ms = 0;
    g->counter = r->counter;
    renew_challenge(g);
}

static enum result arm(struct guard *g, uint8_t inputs, const struct request *r)
{
    bool invited = g->arm_ticks > 0;
    g->arm_ticks = 0; /* a refused request must not succeed when it is replayed later */
    if (g->relay)
        return RESULT_ALREADY_ARMED;
    if (r->timeout_ms == 0 || r->timeout_ms > TIMEOUT_CEILING_MS)
        return RESULT_BAD_TIMEOUT;
    if ((inputs & IN_READY) != IN_READY)
        return RESULT_INPUT_OPEN;
    if (g->latch != CAUSE_NONE)
        return RESULT_BUTTON_NEEDED;
    if (!invited || !answers_challenge(g, r))
        return RESULT_STALE;
    g->relay = true;
    g->cause = CAUSE_NONE;
    g->timeout_ms = r->timeout_ms;
    feed(g, r);
    return RESULT_OK;
}

static enum result beat(struct guard *g, const struct request *r)
{
    uint16_t ahead = (uint16_t)(r->counter - g->counter);
    if (!g->relay)
        return RESULT_NOT_ARMED;
    if (!answers_challenge(g, r) || ahead == 0 || ahead >= 0x8000)
        return RESULT_STALE;
    feed(g, r);
    return RESULT_OK;
}

enum result guard_step(struct guard *g, uint8_t inputs, enum tick tick, const struct request *r)
{
    if (g->relay && tick != TICK_NONE)
        g->age_ms++;
    if (g->arm_ticks > 0 && tick == TICK_SLOW)
        g->arm_ticks--;

    watch_contacts(g, inputs, tick);
    if (g->relay && g->age_ms >= g->timeout_ms)
        trip(g, CAUSE_HEARTBEAT);
    watch_button(g, inputs, tick);

    switch (r->kind) {
    case KIND_NONE:
        return RESULT_OK;
    case KIND_STATUS:
        if (!g->relay && g->latch == CAUSE_NONE) {
            renew_challenge(g);
            g->arm_ticks = ARM_WINDOW_TICKS;
        }
        return RESULT_OK;
    case KIND_ARM:
        return arm(g, inputs, r);
    case KIND_BEAT:
        return beat(g, r);
    case KIND_TRIP:
        trip(g, CAUSE_HOST);
        return RESULT_OK;
    default:
        return RESULT_UNKNOWN_KIND;
    }
}

void guard_boot(struct guard *g, uint32_t boot_id, struct memory stored, bool by_watchdog)
{
    *g = (struct guard){.boot_id = boot_id, .challenge = boot_id};
    g->discrepancy = stored.discrepancy != MEMORY_BLANK;
    for (uint8_t cause = CAUSE_ESTOP; cause <= CAUSE_CONTACTOR; cause++)
        if (stored.latch == latch_code(cause))
            trip_and_latch(g, cause);
    if (stored.latch != MEMORY_BLANK || g->discrepancy)
        trip_and_latch(g, CAUSE_MEMORY);
    if (by_watchdog)
        trip(g, CAUSE_WATCHDOG);
}

struct memory guard_memory(const struct guard *g)
{
    return (struct memory){
        .latch = g->latch == CAUSE_NONE ? MEMORY_BLANK : latch_code(g->latch),
        .discrepancy = g->discrepancy ? 0 : MEMORY_BLANK,
    };
}
