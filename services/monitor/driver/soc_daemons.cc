#include "services/monitor/driver/soc_daemons.h"

#include <unistd.h>

#include <algorithm>

#include "common/log.h"

namespace npud::monitor {
namespace {

struct Daemon {
  const char* name;
  const char* arguments;
  const char* user;
  const char* working_folders;
};

constexpr std::array<Daemon, 2> kDaemons = {{
    {"slogd", "-d", "HwHiAiUser", "var/driver usr/slog home/drv/hdc_ppc"},
    {"dmp_daemon", "-I -M -U 8087", "HwDmUser", "var/dmp"},
}};

// The daemons reach each other's files through these.
std::vector<gid_t> GroupsOf(const Path& root, std::string_view user) {
  std::vector<gid_t> groups;
  for (const std::string& line : SplitList(ReadFile(root / "etc/group").value_or(""), '\n')) {
    const std::vector<std::string> fields = SplitList(line, ':');
    if (fields.size() < 4 || std::ranges::count(SplitList(fields[3]), user) == 0) continue;
    if (const auto gid = ParseInteger<gid_t>(fields[2])) groups.push_back(*gid);
  }
  return groups;
}

// Without NSS, which would load libraries into a privileged process.
std::optional<Account> FindAccount(const Path& root, std::string_view user) {
  for (const std::string& line : SplitList(ReadFile(root / "etc/passwd").value_or(""), '\n')) {
    const std::vector<std::string> fields = SplitList(line, ':');
    if (fields.size() < 4 || fields[0] != user) continue;
    const auto uid = ParseInteger<uid_t>(fields[2]);
    const auto gid = ParseInteger<gid_t>(fields[3]);
    if (uid && gid) return Account{*uid, *gid, GroupsOf(root, user)};
  }
  return std::nullopt;
}

}  // namespace

absl::Status SocDaemons::KeepRunning() {
  if (!Exists(folder_ / kDaemons[0].name) || !Exists(folder_ / kDaemons[1].name)) {
    return absl::OkStatus();
  }
  for (size_t i = 0; i < kDaemons.size(); ++i) {
    const Daemon& daemon = kDaemons.at(i);
    std::optional<Child>& child = running_.at(i);
    if (child) {
      // One that ends well has gone into the background, as a daemon may.
      const std::optional<int> status = child->Reap();
      if (status.value_or(0) == 0) continue;
      log::Warning("the driver's {} has ended (wait status {}); starting it again", daemon.name,
                   *status);
      child.reset();
    }
    const std::optional<Account> account = FindAccount(root_, daemon.user);
    for (const std::string& name : SplitList(daemon.working_folders, ' ')) {
      const Path folder = root_ / name;
      RETURN_IF_ERROR(MakeDirectories(folder.parent_path()));
      RETURN_IF_ERROR(MakeDirectories(folder, 0750));
      if (account && lchown(folder.c_str(), account->user, account->group) != 0) {
        return ErrnoError("cannot give " + folder.string() + " to " + daemon.user);
      }
    }
    ASSIGN_OR_RETURN(child, Child::Start({folder_ / daemon.name, SplitList(daemon.arguments, ' '),
                                          libraries_, account}));
  }
  return absl::OkStatus();
}

}  // namespace npud::monitor
