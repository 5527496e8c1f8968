// What libFuzzer and the sanitizers look for in a fuzz target.
#include "tests/fuzz/parsers/fuzzer.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

// A few bytes can ask for a tensor of any size. Past this one, the allocation
// fails at once, which must become an error.
const char *__asan_default_options() {
  return "allocator_may_return_null=1:max_allocation_size_mb=32";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  einloom_set_num_threads(1); // so that an input always takes the same path
  einloom::fuzzing::fuzz({reinterpret_cast<const char *>(data), size});
  return 0;
}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
