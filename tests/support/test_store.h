/* A store over the local one that counts its calls, and delays or fails them on request. */
#pragma once

#include "store/store.h"

#include <pthread.h>

typedef struct test_store {
    silt_store store;
    silt_store *inner;
    int delay_millis;      /* Each call first waits so long. */
    int failing_call;      /* This call, counted from 1, fails with SILT_IO; 0 for none. */
    bool fail_after_doing; /* The failing call does its work before it reports the failure. */
    /* Called before each call with its verb ("read", "list", "create", "finish", ...). */
    void (*before)(struct test_store *, const char *verb, const char *path);
    void *data;

    pthread_mutex_t lock;
    int calls, in_flight, most_in_flight;
    uint64_t bytes_read;
    silt_buffer journal; /* A line for each call: verb, space, path. */
} test_store;

/* Drop it through `&made->store`. */
test_store *test_store_new(silt_store *inner);
/* Forgets the calls so far. */
void test_store_reset(test_store *store);
/* How many lines of the journal hold `words`. */
int test_store_count(test_store *store, const char *words);
