// Looks users up without NSS, which would load libraries into a privileged process.
#pragma once

#include "common/driver/subprocess.h"

namespace npud {

// `users` and `groups` are the text of /etc/passwd and /etc/group.
std::optional<Account> FindAccount(std::string_view user, std::string_view users,
                                   std::string_view groups);

}  // namespace npud
