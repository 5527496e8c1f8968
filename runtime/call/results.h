// Decides where each result of a call is written.
//
// Generated code writes row-major memory that overlaps no argument. A supplied
// tensor is handed to it only if it is such memory, and no check can fail once
// it has been written to. Otherwise the result goes to a temporary and is
// copied after the call has succeeded.
#ifndef EINLOOM_RUNTIME_CALL_RESULTS_H
#define EINLOOM_RUNTIME_CALL_RESULTS_H

#include "runtime/call/arguments.h"

namespace einloom::runtime {

class Results final : public ResultSource {
public:
  // Each `allocated` and `pattern` is null.
  Results(const Signature &function, const Arguments &arguments,
          std::span<EinloomResult> results, Temporaries &memory);

  const uint8_t *inPlaceFlags() const { return inPlace.data(); }
  void *provide(int64_t index, const int64_t *shape) override;
  void setPattern(int64_t index, const Pattern &pattern) override;

  // Copies what went to temporaries. It cannot fail.
  void finish() const;

private:
  struct Place {
    View destination;
    View staged;
    bool isStaged = false;
    bool unchecked = false; // supplied, with a dynamic size yet to be compared
  };

  Label labelOf(size_t index) const;
  void checkSupplied(size_t index);
  bool canUpdateInPlace(size_t index) const;
  bool canWriteDirectly(size_t index, const View *updated) const;
  void *stage(size_t index);

  const Signature &function;
  const Arguments &arguments;
  std::span<EinloomResult> results;
  Temporaries &memory;
  std::span<Place> places;
  std::span<uint8_t> inPlace;
};

} // namespace einloom::runtime

#endif
