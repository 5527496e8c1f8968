// The sanitizers' options, built in so that a suite runs alike from anywhere.
// In an ordinary build, nothing calls these.

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

// The runtime reports memory that it cannot get, and tests ask for too much.
const char *__asan_default_options() {
  return "allocator_may_return_null=1:detect_leaks=1:"
         "check_initialization_order=1";
}

// TSan drops a race whose first access has left its thread's history, and
// unoptimised code fills the usual history within a millisecond.
const char *__tsan_default_options() {
  return "allocator_may_return_null=1:halt_on_error=1:atexit_sleep_ms=0:"
         "history_size=64";
}

const char *__ubsan_default_options() { return "print_stacktrace=1"; }
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
