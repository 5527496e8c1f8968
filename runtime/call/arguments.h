// The arguments of a call, checked and in the form that generated code reads.
#ifndef EINLOOM_RUNTIME_CALL_ARGUMENTS_H
#define EINLOOM_RUNTIME_CALL_ARGUMENTS_H

#include "runtime/call/signature.h"
#include "runtime/executor/execution.h"

namespace einloom::runtime {

class Arguments {
public:
  // For sizes, only scalars need data, and nothing is copied or converted.
  enum class Use : uint8_t { Elements, Sizes };

  Arguments(const Signature &function, std::span<const EinloomArgument> given,
            Execution &execution, Use use = Use::Elements);

  const LoomView *forCode() const { return bound.data(); }

  // The memory that the code reads: for a sparse argument, its values.
  const View &elements(size_t index) const { return views[index]; }

  // As the caller gave it.
  const Pattern &pattern(size_t index) const {
    return Pattern::of(given[index].pattern);
  }

  // Whether the code may read any of `view`, other than as `except`.
  bool overlap(const View &view, const View *except) const;

private:
  void bindDense(size_t index, const EinloomType &type, const Label &label);
  void bindSparse(size_t index, const EinloomType &type, const Label &label);
  void bindSizes(size_t index, const EinloomType &type, const Label &label);

  std::span<const EinloomArgument> given;
  Execution &execution;
  std::span<View> views;
  std::span<LoomView> bound;
};

} // namespace einloom::runtime

#endif
