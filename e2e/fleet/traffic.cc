#include "e2e/fleet/traffic.h"

#include <absl/time/time.h>
#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.h"
#include "e2e/harness/wait.h"

namespace npud::e2e {
namespace {

constexpr int64_t kBuckets = 20;

int64_t SecondOf(const Json& entry) {
  absl::Time time;
  absl::ParseTime(absl::RFC3339_full, TextAt(entry, "requestReceivedTimestamp"), &time, nullptr);
  return absl::ToUnixSeconds(time);
}

}  // namespace

Traffic::Traffic(const Cluster& cluster, int nodes)
    : cluster_(cluster), nodes_(nodes), audit_(cluster.dir() / "audit.log", std::ios::ate) {
  for (const Words& match : {Words{"-d", kFleetsServer, "--dport", "443", "--syn"},
                             Words{"-d", kFleetsServer, "--dport", "443"},
                             Words{"-s", kFleetsServer, "--sport", "443"}}) {
    Check(cluster.InNetwork() + Words{"iptables", "-A", "OUTPUT", "-p", "tcp"} + match);
  }
}

Traffic::Counters Traffic::ReadCounters() const {
  // Two lines of headings, then each rule, led by its packets and bytes.
  const Words lines =
      SplitList(Check(cluster_.InNetwork() + Words{"iptables", "-nvxL", "OUTPUT"}), '\n');
  const auto cell = [&](size_t from_end, size_t column) {
    return std::stoll(SplitList(lines.at(lines.size() - from_end), ' ').at(column));
  };
  return {cell(3, 0), cell(2, 1), cell(1, 1)};
}

bool Traffic::ReadAudit() {
  bool busy = false;
  audit_.clear();
  for (std::string part; std::getline(audit_, part);) {
    line_ += part;
    if (audit_.eof()) break;
    const Json entry = ParseJson(std::exchange(line_, "")).value_or(Json());
    if (At(entry, "user", "username") != "system:serviceaccount:kube-system:npud") continue;
    // A watch that is accepted is logged both as it starts and as it ends.
    const int64_t code = IntAt(entry, "responseStatus", "code").value_or(0);
    const bool stream = At(entry, "verb") == "watch" && code == 200;
    if (stream != (At(entry, "stage") == "ResponseStarted")) continue;
    ++requests_[fmt::format("{} {}{}", TextAt(entry, "verb"),
                            TextAt(entry, "objectRef", "resource"),
                            code < 300 ? "" : fmt::format(" ({})", code))];
    ++by_second_[SecondOf(entry)];
    busy = true;
  }
  return busy;
}

void Traffic::AwaitSilence(Duration time) {
  const Instant deadline = SteadyClock::now() + 10min;
  for (Instant last = SteadyClock::now(); SteadyClock::now() - last < time;) {
    Pass(1s);
    if (ReadAudit()) last = SteadyClock::now();
    if (last > deadline) throw std::runtime_error("the fleet does not fall silent");
  }
}

void Traffic::Report(const std::string& phase) {
  const auto each = [this](int64_t total) { return static_cast<double>(total) / nodes_; };
  ReadAudit();
  const Counters now = ReadCounters();
  const Counters before = std::exchange(reported_, now);
  int total = 0;
  Words kinds;
  for (const auto& [kind, count] : std::exchange(requests_, {})) {
    total += count;
    kinds.push_back(fmt::format("{:.2f} {}", each(count), kind));
  }
  const std::string open =
      Check(cluster_.InNetwork() +
            Words{"ss", "-Htn", "state", "established", "dst", kFleetsServer, "dport", "=", "443"});
  fmt::print("\n{}\n  a node:    {:.2f} requests: {}\n", phase, each(total),
             fmt::join(kinds, ", "));
  fmt::print(
      "             {:.1f} kB sent, {:.1f} kB received, {:.2f} connections tried, {:.2f} open\n",
      each(now.sent - before.sent) / 1000, each(now.received - before.received) / 1000,
      each(now.connections - before.connections), each(std::ssize(SplitList(open, '\n'))));
  if (!by_second_.empty()) {
    const int64_t first = by_second_.begin()->first;
    const int64_t span = by_second_.rbegin()->first - first + 1;
    const int64_t width = (span + kBuckets - 1) / kBuckets;
    std::vector<int> buckets((span + width - 1) / width);
    int peak = 0;
    for (const auto& [second, count] : std::exchange(by_second_, {})) {
      buckets[(second - first) / width] += count;
      peak = std::max(peak, count);
    }
    fmt::print("  the fleet: over {} s; at most {} requests a second\n", span, peak);
    fmt::print("             requests in each {} s: {}\n", width, fmt::join(buckets, " "));
  }
  std::fflush(stdout);
}

}  // namespace npud::e2e
