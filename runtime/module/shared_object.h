// Native code, loaded from memory so that no later change to a file reaches it.
#ifndef EINLOOM_RUNTIME_MODULE_SHARED_OBJECT_H
#define EINLOOM_RUNTIME_MODULE_SHARED_OBJECT_H

#include <memory>
#include <string_view>

namespace einloom::runtime {

class SharedObject {
public:
  // Errors call it `name`.
  SharedObject(std::string_view code, std::string_view name);

  // Null if there is no such symbol.
  void *find(const char *symbol) const;

private:
  std::unique_ptr<void, int (*)(void *)> handle;
};

} // namespace einloom::runtime

#endif
