// What an operator asked of one chip by editing an object in the cluster.
#pragma once

#include "protos/hardware.pb.h"

namespace npud::sync {

struct Edit {
  int chip;  // A physical ID.
  // Otherwise it is a release, of `scope`.
  bool isolate = false;
  api::ReleaseRequest::Scope scope = api::ReleaseRequest::EVERYTHING;

  auto operator<=>(const Edit&) const = default;
};

}  // namespace npud::sync
