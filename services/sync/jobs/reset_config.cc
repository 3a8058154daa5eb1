#include "services/sync/jobs/reset_config.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/json_keys.h"

namespace npud::sync {
namespace {

// "NODE TOKEN" of the recovery that last wrote the map. It tells a repeat from a new start, and
// this node's recovery from another's, whatever crashed in between.
constexpr const char* kWriterAnnotation = "npud/recovery";
constexpr const char* kUnrecovered = "unrecovered";
constexpr const char* kIsolate = "isolate";

Json ResetJsonOf(const Json& reset_config) {
  return ParseJson(TextAt(reset_config, "data", "reset.json")).value_or(Json());
}

bool AnyRankHas(const Json& reset_json, std::string_view key, std::string_view value) {
  return std::ranges::any_of(
      ItemsAt(MemberIgnoringCase(reset_json, "RankList")),
      [&](const Json& rank) { return TextAt(MemberIgnoringCase(rank, key)) == value; });
}

JsonArray RankList(const api::JobRecovery& recovery, const api::RecoveryReceipt& outcome) {
  JsonArray ranks;
  for (const api::JobRecovery::Rank& rank : recovery.ranks()) {
    ranks.push_back(JsonObject{{"RankId", rank.id()},
                               {"LogicId", rank.logic_id()},
                               {"Status", outcome.status()},
                               {"Policy", outcome.policy()},
                               {"InitialPolicy", recovery.initial_policy()},
                               {"ErrorCode", JsonArray()},
                               {"ErrorCodeHex", fmt::to_string(fmt::join(rank.codes(), ","))}});
  }
  return ranks;
}

// Whatever else people have put in the map stays.
JsonObject WithContent(const Json& config_map, const char* key, const JsonObject& content) {
  JsonObject updated = MembersAt(config_map);
  kube::Section(updated, "data")[key] = ToJson(content);
  kube::Section(updated, "data")["checkCode"] = CheckCode(content);
  return updated;
}

}  // namespace

bool AllowsRecovery(const Json& reset_config) {
  const Json reset_json = ResetJsonOf(reset_config);
  return reset_json.is_object() && !AnyRankHas(reset_json, "Policy", kIsolate);
}

ResetConfigStep NextResetConfig(const Json& reset_config, const api::JobRecovery& recovery,
                                const std::string& node, int64_t unix_seconds) {
  const Json old = ResetJsonOf(reset_config);
  const std::string last_writer =
      TextAt(reset_config, "metadata", "annotations", kWriterAnnotation);
  const std::string writer = node + " " + recovery.token();
  const bool allowed = AllowsRecovery(reset_config);
  const bool clashes =
      AnyRankHas(old, "Status", kUnrecovered) && !last_writer.starts_with(node + " ");

  ResetConfigStep step;
  step.receipt.set_token(recovery.token());
  step.receipt.set_status(allowed && !clashes ? recovery.status() : "failed");
  step.receipt.set_policy(allowed && !clashes ? recovery.policy() : kIsolate);
  const JsonArray ranks = RankList(recovery, step.receipt);
  if (!allowed || (last_writer == writer && At(old, "RankList") == ranks)) return step;

  step.starts = last_writer != writer && step.receipt.status() == kUnrecovered;
  const int64_t retries =
      std::clamp<int64_t>(IntAt(MemberIgnoringCase(old, "RetryTime")).value_or(0), 0, INT32_MAX);
  JsonObject update = WithContent(reset_config, "reset.json",
                                  {{"RankList", ranks},
                                   {"UpdateTime", unix_seconds},
                                   {"RetryTime", retries + (step.starts ? 1 : 0)},
                                   {"FaultFlushing", false},
                                   {"GracefulExit", 0},
                                   {"RestartFaultProcess", false}});
  if (step.starts) kube::Section(update, "data")["restartType"] = "hotReset";
  kube::Section(kube::Section(update, "metadata"), "annotations")[kWriterAnnotation] = writer;
  step.update = std::move(update);
  return step;
}

JsonObject NextFaultConfig(const Json& fault_config, const api::JobRecovery& recovery,
                           int64_t unix_seconds) {
  JsonArray ranks;
  for (const api::JobRecovery::Rank& rank : recovery.ranks()) ranks.emplace_back(rank.id());
  return WithContent(fault_config, "fault-npus",
                     {{"FaultRank", ranks}, {"UpdateTime", unix_seconds}});
}

}  // namespace npud::sync
