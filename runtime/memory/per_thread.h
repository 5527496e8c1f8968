// An object of which each thread has its own, for as long as it runs any code.
//
// A thread_local is destroyed too early for that: an exit handler, a static
// destructor or the destructor of another thread_local may still call a kernel.
#ifndef EINLOOM_RUNTIME_MEMORY_PER_THREAD_H
#define EINLOOM_RUNTIME_MEMORY_PER_THREAD_H

#include <pthread.h>
#include <utility>

namespace einloom::runtime {

template <typename T>
class PerThread {
public:
  // Only a thread's first use can throw.
  static T &get() { return object ? *object : make(); }

  // Null before that.
  static T *find() noexcept { return object; }

private:
  static T &make() {
    pthread_once(&once, [] {
      pthread_key_create(&key,
                         [](void *) { delete std::exchange(object, nullptr); });
    });
    object = new T;
    pthread_setspecific(key, object);
    return *object;
  }

  static inline thread_local T *object = nullptr;
  // Unlike the guard of a static, this survives a fork while it is held.
  static inline pthread_once_t once = PTHREAD_ONCE_INIT;
  static inline pthread_key_t key;
};

} // namespace einloom::runtime

#endif
