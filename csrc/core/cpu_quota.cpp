#include "core/cpu_quota.h"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <vector>

namespace bitfold {
namespace {

using std::string;

constexpr int unlimited = INT_MAX;

bool lists_cpu(const string& names) { return ("," + names + ",").find(",cpu,") != string::npos; }

// A hierarchy of groups, of which `top` and those below it are shown in `folder`.
struct Mount {
  bool v2;
  string top, folder;
};

std::vector<Mount> cpu_mounts(const string& root) {
  // Sandboxes show the files in the usual places without listing a mount.
  std::vector<Mount> mounts = {{true, "/", "/sys/fs/cgroup"}, {false, "/", "/sys/fs/cgroup/cpu"}};
  std::ifstream file(root + "/proc/self/mountinfo");
  for (string line; std::getline(file, line);) {
    std::istringstream fields(line);
    string skipped, top, folder, type, options;
    fields >> skipped >> skipped >> skipped >> top >> folder;
    while (fields >> skipped && skipped != "-") continue;
    fields >> type >> skipped >> options;
    if (type == "cgroup2" || (type == "cgroup" && lists_cpu(options))) {
      mounts.push_back({type == "cgroup2", top, folder});
    }
  }
  return mounts;
}

// This process's group, as a path from the mount's folder. Empty if it is not below the top.
string own_group(const string& root, const Mount& mount) {
  const string top = mount.top == "/" ? "" : mount.top;
  std::ifstream file(root + "/proc/self/cgroup");
  for (string id, controllers, path; std::getline(file, id, ':') &&
                                     std::getline(file, controllers, ':') &&
                                     std::getline(file, path);) {
    const bool governs_cpu = mount.v2 ? controllers.empty() : lists_cpu(controllers);
    if (governs_cpu && path.rfind(top + "/", 0) == 0) return path.substr(top.size());
  }
  return "";
}

// With no limit, the quota reads "max" in v2, and -1 in v1.
int quota_in(const string& folder, bool v2) {
  std::int64_t quota = 0, period = 0;
  if (v2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return unlimited;
  return std::min<std::int64_t>((quota - 1) / period + 1, unlimited);
}

}  // namespace

int cpu_quota(const string& root) {
  int least = unlimited;
  for (const Mount& mount : cpu_mounts(root)) {
    for (string group = own_group(root, mount);; group.erase(group.rfind('/'))) {
      least = std::min(least, quota_in(root + mount.folder + group, mount.v2));
      if (group.empty()) break;
    }
  }
  return least == unlimited ? 0 : least;
}

}  // namespace bitfold
