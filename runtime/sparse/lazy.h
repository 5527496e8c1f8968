// A value that is computed at its first use. Threads that race each compute it,
// and one wins: there is no lock for a child of fork to inherit.
#ifndef EINLOOM_RUNTIME_SPARSE_LAZY_H
#define EINLOOM_RUNTIME_SPARSE_LAZY_H

#include <atomic>
#include <memory>

namespace einloom::runtime {

template <typename T>
class Lazy {
public:
  Lazy() = default;
  Lazy(const Lazy &) = delete;
  Lazy &operator=(const Lazy &) = delete;
  ~Lazy() { delete value.load(); }

  template <typename Compute>
  const T &get(Compute compute) const {
    const T *known = value.load();
    if (known)
      return *known;
    std::unique_ptr<const T> fresh(new T(compute()));
    return value.compare_exchange_strong(known, fresh.get()) ? *fresh.release()
                                                             : *known;
  }

private:
  mutable std::atomic<const T *> value = nullptr;
};

} // namespace einloom::runtime

#endif
