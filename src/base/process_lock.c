#include "base/process_lock.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void silt_process_lock(void) { pthread_mutex_lock(&lock); }

void silt_process_unlock(void) { pthread_mutex_unlock(&lock); }

__attribute__((constructor)) static void guard_forks(void) {
    pthread_atfork(silt_process_lock, silt_process_unlock, silt_process_unlock);
}
