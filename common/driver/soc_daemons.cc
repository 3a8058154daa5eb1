#include "common/driver/soc_daemons.h"

#include <unistd.h>

#include "common/base/log.h"
#include "common/driver/account.h"

namespace npud {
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

}  // namespace

absl::Status SocDaemons::KeepRunning() {
  if (!Exists(folder_ / kDaemons[0].name) || !Exists(folder_ / kDaemons[1].name)) {
    return absl::OkStatus();
  }
  for (size_t i = 0; i < kDaemons.size(); ++i) {
    const Daemon& daemon = kDaemons.at(i);
    std::optional<Subprocess>& child = running_.at(i);
    if (child) {
      // One that ends well has gone into the background, as a daemon may.
      const std::optional<int> status = child->Reap();
      if (status.value_or(0) == 0) continue;
      log::Warning("the driver's {} has ended (wait status {}); starting it again", daemon.name,
                   *status);
      child.reset();
    }
    // The daemons reach each other's files through their groups.
    const std::optional<Account> account =
        FindAccount(daemon.user, ReadFile(root_ / "etc/passwd").value_or(""),
                    ReadFile(root_ / "etc/group").value_or(""));
    for (const std::string& name : SplitList(daemon.working_folders, ' ')) {
      const Path folder = root_ / name;
      RETURN_IF_ERROR(MakeDirectories(folder.parent_path()));
      RETURN_IF_ERROR(MakeDirectories(folder, 0750));
      if (account && lchown(folder.c_str(), account->user, account->group) != 0) {
        return ErrnoError("cannot give " + folder.string() + " to " + daemon.user);
      }
    }
    ASSIGN_OR_RETURN(
        child, Subprocess::Start(
                   {folder_ / daemon.name, SplitList(daemon.arguments, ' '), libraries_, account}));
  }
  return absl::OkStatus();
}

}  // namespace npud
