/* The guard's logic: one pure step function, with no hardware, clock or memory of its own.
 * Every number here that crosses the link is part of its format (docs/guard.md). */
#ifndef GUARD_H
#define GUARD_H

#include <stdbool.h>
#include <stdint.h>

#define TIMEOUT_CEILING_MS 2000
#define BUTTON_HOLD_MS 20

/* Diagnostics count slow ticks, which keeps the states few enough to search them all. */
#define SLOW_TICK_MS 50
#define DISCREPANCY_TICKS 10
#define CONTACTOR_TICKS 4
#define ARM_WINDOW_TICKS 20

/* A bit is set while its contact is closed, so a cut wire reads as the unsafe condition. */
enum input {
    IN_ESTOP_A = 1,
    IN_ESTOP_B = 2,
    IN_DOOR = 4,
    IN_CONTACTOR_RELEASED = 8,
    IN_BUTTON = 16,
    IN_ESTOP = IN_ESTOP_A | IN_ESTOP_B,
    IN_ALL = 31,
};

/* A slow tick is also a millisecond. */
enum tick { TICK_NONE, TICK_MS, TICK_SLOW };

enum cause {
    CAUSE_NONE,
    CAUSE_ESTOP,
    CAUSE_DOOR,
    CAUSE_CONTACTOR,
    CAUSE_HEARTBEAT,
    CAUSE_HOST,
    CAUSE_WATCHDOG,
    CAUSE_MEMORY,
};

enum kind { KIND_NONE, KIND_STATUS, KIND_ARM, KIND_BEAT, KIND_TRIP };

enum result {
    RESULT_OK,
    RESULT_STALE,
    RESULT_NOT_ARMED,
    RESULT_ALREADY_ARMED,
    RESULT_BAD_TIMEOUT,
    RESULT_INPUT_OPEN,
    RESULT_BUTTON_NEEDED,
    RESULT_UNKNOWN_KIND,
};

struct request {
    uint32_t boot_id;
    uint32_t challenge;
    uint16_t counter;
    uint16_t timeout_ms;
    uint8_t kind;
};

/* What survives a reboot. A byte only ever goes from blank to written or back, and anything
 * but blank means "set", so a write that loses power half way errs on the safe side. */
#define MEMORY_BLANK 0xFF
struct memory {
    uint8_t latch;
    uint8_t discrepancy;
};

struct guard {
    uint32_t boot_id;
    uint32_t challenge;
    uint16_t counter;
    uint16_t timeout_ms;
    uint16_t age_ms; /* since the last good heartbeat; stands still once the relay is off */
    bool relay;
    bool discrepancy; /* the e-stop channels disagreed and have not both opened since */
    uint8_t cause;    /* the first since arming or boot */
    uint8_t latch;    /* why the button is needed, or CAUSE_NONE */
    uint8_t arm_ticks;
    uint8_t discrepancy_ticks;
    uint8_t contactor_ticks;
    uint8_t button; /* 0 until seen released, then 1 + the milliseconds it has been held */
};

void guard_boot(struct guard *g, uint32_t boot_id, struct memory stored, bool by_watchdog);

/* Time first, then the inputs, then the request (KIND_NONE if there is none). */
enum result guard_step(struct guard *g, uint8_t inputs, enum tick tick, const struct request *r);

struct memory guard_memory(const struct guard *g);

#endif
