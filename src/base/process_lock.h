/* One lock for the whole process. fork() waits for it, so a child never inherits what it guards
 * half changed. It does not nest, and no callback of the user's may run under it. */
#pragma once

void silt_process_lock(void);
void silt_process_unlock(void);
