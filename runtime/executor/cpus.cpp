#include "runtime/executor/cpus.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <sched.h>
#include <string>
#include <unistd.h>

namespace einloom::runtime {
namespace {

constexpr int64_t kUnlimited = INT64_MAX;

// The main thread's: the caller may be one that its pool has pinned to a core.
int64_t affinity() {
  std::array<cpu_set_t, 8> mask{}; // Linux supports up to 8192 CPUs.
  sched_getaffinity(getpid(), sizeof(mask), mask.data());
  return CPU_COUNT_S(sizeof(mask), mask.data());
}

// Rounded down, since threads that overdraw a quota are all stopped until its
// next period. No quota is "max" in version 2, and -1 in version 1.
int64_t quotaOf(const std::string &group) {
  int64_t quota = 0, period = 0;
  std::ifstream(group + "/cpu.max") >> quota >> period;
  std::ifstream(group + "/cpu.cfs_quota_us") >> quota;
  std::ifstream(group + "/cpu.cfs_period_us") >> period;
  return quota > 0 && period > 0 ? quota / period : kUnlimited;
}

// A group is bound by all that are above it. In a container the root may be the
// group itself, and the folders of its path are then absent.
int64_t lowestQuota(const std::string &root, std::string path) {
  int64_t lowest = quotaOf(root);
  for (; path.starts_with('/'); path.erase(path.rfind('/')))
    lowest = std::min(lowest, quotaOf(root + path));
  return lowest;
}

} // namespace

int64_t usableCpus() {
  int64_t count = affinity();
  std::ifstream groups("/proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') &&
       std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    if (controllers.empty())
      count = std::min(count, lowestQuota("/sys/fs/cgroup", path));
    else if ((',' + controllers + ',').find(",cpu,") != std::string::npos)
      count = std::min(count, lowestQuota("/sys/fs/cgroup/cpu", path));
  }
  return std::max<int64_t>(count, 1);
}

} // namespace einloom::runtime
