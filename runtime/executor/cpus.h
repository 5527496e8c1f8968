// How many CPUs the system lets this process keep busy.
#ifndef EINLOOM_RUNTIME_EXECUTOR_CPUS_H
#define EINLOOM_RUNTIME_EXECUTOR_CPUS_H

#include <cstdint>

namespace einloom::runtime {

// Those of its affinity, or fewer if a control group has a quota. At least 1.
int64_t usableCpus();

} // namespace einloom::runtime

#endif
