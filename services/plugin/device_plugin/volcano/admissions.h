// Which pod is this call for? kubelet does not say.
//
// But it admits one pod at a time, and lists that pod before it calls, while later pods are not
// listed yet. So the pod is the listed one with a container that has not been served.
#pragma once

#include <set>

#include "common/base/status.h"
#include "services/plugin/inventory/pods.h"

namespace npud::plugin {

struct Admission {
  api::Pod pod;
  api::Container container;
};

class Admissions {
 public:
  struct Question {
    const std::string& type;
    int size;
    const Listing& listing;
    const api::ClusterState& cluster;
    const api::Holdings& holdings;
    // The pods come from a consistent read made after kubelet called, so no news is on its way.
    bool fresh;
  };

  // Never guesses: fails, saying what is unclear, until more is known.
  absl::StatusOr<Admission> Identify(const Question& question) const;

  // Records that the pod is being admitted, and then the outcome for its container.
  void Begin(const api::Pod& pod, const Listing& listing, const api::ClusterState& cluster);
  void Served(const Admission& admission, const std::string& type);
  void Refused() { admitting_.clear(); }

 private:
  const api::Container* NextContainer(const api::Pod& pod, const Question& question) const;

  // "UID/container/type".
  std::set<std::string> served_;
  // UIDs of the pods that were listed at an earlier call, and of the one that it was for.
  std::set<std::string> seen_;
  std::string admitting_;
  // Listed at an earlier call although the cluster did not know them, like some static pods.
  std::set<std::string> unknown_pods_;
};

}  // namespace npud::plugin
