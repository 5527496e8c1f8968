// Which sanitizer, if any, this code is being compiled for.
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

} // namespace einloom::runtime

#endif
