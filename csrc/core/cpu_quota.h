// The CPU limit that Linux control groups put on this process, as in a container or a service.
#pragma once

#include <string>

namespace bitfold {

// In cores, rounded up, or 0 if there is none: the least of the quotas of the process's group and
// of those above it, in cgroup v1 and v2. /proc and the groups' files are looked for under `root`.
int cpu_quota(const std::string& root = "");

}  // namespace bitfold
