#include "base/common.h"

const char *silt_version(void) { return SILT_VERSION_TEXT; }

void silt_free(void *text) { free(text); }
