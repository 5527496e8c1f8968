// Which sanitizer or fuzzer, if any, this code is being compiled for.
#ifndef EINLOOM_RUNTIME_SUPPORT_SANITIZERS_H
#define EINLOOM_RUNTIME_SUPPORT_SANITIZERS_H

namespace einloom::runtime {

#ifdef __SANITIZE_ADDRESS__
inline constexpr bool kAddressSanitizer = true;
#else
inline constexpr bool kAddressSanitizer = false;
#endif

#ifdef __SANITIZE_THREAD__
inline constexpr bool kThreadSanitizer = true;
#else
inline constexpr bool kThreadSanitizer = false;
#endif

inline constexpr bool kIsSanitized = kAddressSanitizer || kThreadSanitizer;

// A fuzzer's inputs are short, so it needs small buffers to reach their ends.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr bool kIsFuzzed = true;
#else
constexpr bool kIsFuzzed = false;
#endif

} // namespace einloom::runtime

#endif
