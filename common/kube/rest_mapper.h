// From a kind to its URL. Core kinds are built in; others are learnt from the server's discovery.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/kube/object.h"

namespace npud::kube {

class RestMapper {
 public:
  RestMapper();

  // Such as "/api/v1/namespaces/default/pods". Nothing if the kind is not known yet.
  std::optional<std::string> CollectionPath(Kind kind, const std::string& ns) const;

  // Where the server describes the kind's group. Give its answer to Learn.
  static std::string DiscoveryPath(Kind kind);
  void Learn(const Json& resource_list);

 private:
  struct Resource {
    std::string plural;
    bool namespaced;
  };
  std::map<std::string, Resource> resources_;  // By "apiVersion/Kind".
};

}  // namespace npud::kube
