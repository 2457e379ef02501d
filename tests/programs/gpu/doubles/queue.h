// Holds records back, and hands them over late, newest first, on another thread. The includer defines `struct record`.
#pragma once

#include "device.h"

enum { BATCH = 1000 };

static void hand_over(struct record *records, int count);

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static struct batch {
    struct record records[BATCH];
    int count;
} waiting, held;
static _Atomic size_t dropped;
static pid_t opener;

// The real libraries hang or crash in a forked child.
static void check_process(void) { CHECK(getpid() == opener); }

static void *hand_over_batch(void *argument) {
    struct batch *batch = argument;
    hand_over(batch->records + BATCH - batch->count, batch->count);
    batch->count = 0;
    return NULL;
}

static void empty(struct batch *batch) {
    pthread_t thread;
    if (batch->count) CHECK(!pthread_create(&thread, NULL, hand_over_batch, batch) && !pthread_join(thread, NULL));
}

static void enqueue(const struct record *record, enum fault fault) {
    struct batch *batch = fault == HELD ? &held : &waiting;
    pthread_mutex_lock(&queue_lock);
    if (fault == DROPPED || getpid() != opener)
        dropped++;
    else
        batch->records[BATCH - ++batch->count] = *record;
    if (batch->count == BATCH) empty(batch);
    pthread_mutex_unlock(&queue_lock);
}

static void flush_queue(int all) {
    check_process();
    pthread_mutex_lock(&queue_lock);
    empty(&waiting);
    if (all) empty(&held);
    pthread_mutex_unlock(&queue_lock);
}

struct span {
    uint64_t start, end;
};

static struct span span_of(const struct work *work, clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    uint64_t start = now.tv_sec * 1000000000ull + now.tv_nsec, end = start + work->microseconds * 1000;
    if (work->fault == NO_TIMES) return (struct span){0, 0};
    return work->fault == BACKWARDS ? (struct span){end, start} : (struct span){start, end};
}

// The status with which the library refuses the named call, as `DOUBLE_REFUSES=name:status` asks.
static int refusal(const char *function) {
    const char *asked = getenv("DOUBLE_REFUSES");
    size_t length = strlen(function);
    return asked && !strncmp(asked, function, length) && asked[length] == ':' ? atoi(asked + length + 1) : 0;
}
