#include <fmt/format.h>

#include "common/async/await_answer.h"
#include "common/base/text.h"
#include "common/kube/client.h"
#include "services/sync/api_server.h"
#include "services/sync/service.h"
#include "services/sync/shared/node_state.h"

namespace npud::sync {
namespace {

constexpr kube::Kind kReview{"authorization.k8s.io/v1", "SelfSubjectAccessReview",
                             "selfsubjectaccessreviews"};

struct Rights {
  std::string verbs;
  std::string resource;
  std::string subresource;
  std::string ns;
};

std::vector<Rights> NeededRights(const Settings& settings) {
  std::vector<Rights> rights = {
      {"list,watch,patch", "pods"}, {"list,watch", "nodes"},
      {"patch", "nodes", "status"}, {"get", "nodes", "pods"},
      {"list,watch", "configmaps"}, {"get,create,update", "configmaps", "", kSystemNamespace},
      {"create,patch", "events"}};
  if (settings.faults.hot_reset == HotReset::kOnline)
    rights.push_back({"get,update", "configmaps"});
  return rights;
}

absl::StatusOr<bool> IsAllowed(Loop& loop, kube::Client& client, const std::string& verb,
                               const Rights& rights) {
  const JsonObject attributes{{"verb", verb},
                              {"resource", rights.resource},
                              {"subresource", rights.subresource},
                              {"namespace", rights.ns}};
  const JsonObject review{{"spec", JsonObject{{"resourceAttributes", attributes}}}};
  TaskGroup request(loop);
  const auto ask = [&](const auto& reply) {
    request.Spawn(client.Create({.kind = kReview}, review), reply);
    return Handle();
  };
  ASSIGN_OR_RETURN(const Json verdict, AwaitAnswer<Json>(loop, 5s, ask));
  return At(verdict, "status", "allowed") == true;
}

// Such as "patch nodes/status".
absl::StatusOr<std::vector<std::string>> MissingRights(const Settings& settings) {
  Loop loop;
  ASSIGN_OR_RETURN(const HttpEndpoint endpoint, FindApiServer(settings));
  ASSIGN_OR_RETURN(kube::Client client, kube::Client::Connect(loop, endpoint, {}));
  std::vector<std::string> missing;
  for (const Rights& rights : NeededRights(settings)) {
    for (const std::string& verb : SplitList(rights.verbs)) {
      ASSIGN_OR_RETURN(const bool allowed, IsAllowed(loop, client, verb, rights));
      if (allowed) continue;
      missing.push_back(fmt::format("{} {}{}{}{}{}", verb, rights.resource,
                                    rights.subresource.empty() ? "" : "/", rights.subresource,
                                    rights.ns.empty() ? "" : " in ", rights.ns));
    }
  }
  return missing;
}

}  // namespace

std::vector<Check> RunDoctorChecks(const Settings& settings) {
  const absl::StatusOr<std::vector<std::string>> missing = MissingRights(settings);
  if (!missing.ok()) {
    return {{"API server", MessageOf(missing.status()),
             "check the network, and the service account or kubernetes.kubeconfig"}};
  }
  const Check reachable{"API server", "answers, and accepts the credentials"};
  if (missing->empty()) return {reachable, {"RBAC", "grants every right that npud needs"}};
  return {reachable,
          {"RBAC", fmt::format("denies {}", fmt::join(*missing, ", ")),
           "grant the rights that docs/kubernetes.md lists, as the chart does"}};
}

}  // namespace npud::sync
