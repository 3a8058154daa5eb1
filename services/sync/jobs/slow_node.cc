#include "services/sync/jobs/slow_node.h"

#include "common/base/json_keys.h"

namespace npud::sync {

void AddSlowNodeEnvironment(const Json& config_map, api::ClusterState& snapshot) {
  for (const auto& [key, text] : MembersAt(config_map, "data")) {
    const Json value = ParseJson(TextAt(text)).value_or(Json());
    const Json& data = MemberIgnoringCase(value, "data");
    if (!data.is_object()) continue;
    for (const auto& [variable, member] : {std::pair{"PERF_DUMP_PATH", "PerfDumpPath"},
                                           std::pair{"PERF_DUMP_CONFIG", "PerfDumpConfig"}}) {
      (*snapshot.mutable_slow_node_environment())[variable] =
          TextAt(MemberIgnoringCase(data, member));
    }
  }
}

}  // namespace npud::sync
