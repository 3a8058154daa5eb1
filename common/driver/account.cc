#include "common/driver/account.h"

#include <algorithm>

#include "common/base/text.h"

namespace npud {
namespace {

std::vector<gid_t> GroupsOf(std::string_view user, std::string_view groups) {
  std::vector<gid_t> numbers;
  for (const std::string& line : SplitList(groups, '\n')) {
    const std::vector<std::string> fields = SplitList(line, ':');
    if (fields.size() < 4 || std::ranges::count(SplitList(fields[3]), user) == 0) continue;
    if (const auto gid = ParseInteger<gid_t>(fields[2])) numbers.push_back(*gid);
  }
  return numbers;
}

}  // namespace

std::optional<Account> FindAccount(std::string_view user, std::string_view users,
                                   std::string_view groups) {
  for (const std::string& line : SplitList(users, '\n')) {
    const std::vector<std::string> fields = SplitList(line, ':');
    if (fields.size() < 4 || fields[0] != user) continue;
    const auto uid = ParseInteger<uid_t>(fields[2]);
    const auto gid = ParseInteger<gid_t>(fields[3]);
    if (uid && gid) return Account{*uid, *gid, GroupsOf(user, groups)};
  }
  return std::nullopt;
}

}  // namespace npud
