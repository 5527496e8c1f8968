/* A module written by hand against the ABI. It is built once for each EDITION,
 * as C99, which also shows that the two C headers need nothing newer. */
#include "einloom/einloom.h"
#include "runtime/abi/abi.h"

#include <string.h>

static int32_t give(LoomContext *context, int32_t value) {
  void *result = context->result(context, 0, NULL);
  if (!result)
    return 1;
  memcpy(result, &value, sizeof(value));
  return 0;
}

static int32_t edition(LoomContext *context, const LoomView *arguments) {
  return give(context, EDITION);
}

static int32_t constant(LoomContext *context, const LoomView *arguments) {
  return give(context, context->constants[0]);
}

static const LoomOperand scalar = {kDLInt, 32, 0, 0, NULL, NULL, -1};

static const LoomFunction functions[] = {
    {"edition", edition, 0, 7, 0, NULL, 1, &scalar},
    {"constant", constant, 0, -1, 0, NULL, 1, &scalar},
};

/* Edition 3 comes from the future. */
static const LoomModule module = {LOOM_ABI_VERSION + (EDITION == 3), 2,
                                  functions, sizeof(LoomFunction),
                                  sizeof(LoomOperand)};

const LoomModule *loom_query(void) { return &module; }
