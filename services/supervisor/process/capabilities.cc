#include "services/supervisor/process/capabilities.h"

#include <sys/capability.h>
#include <sys/prctl.h>

#include <memory>

namespace npud::supervisor {
namespace {

absl::Status ClearCapabilities() {
  const std::unique_ptr<_cap_struct, decltype(&cap_free)> none(cap_init(), cap_free);
  return cap_set_proc(none.get()) == 0 ? absl::OkStatus() : ErrnoError("cannot drop capabilities");
}

}  // namespace

absl::Status DropCapabilitiesPermanently() {
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return ErrnoError("cannot set no_new_privs");
  return ClearCapabilities();
}

absl::Status DropCapabilitiesUntilExec() {
  const bool would_be_lost = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1;
  return would_be_lost ? absl::OkStatus() : ClearCapabilities();
}

}  // namespace npud::supervisor
