// Decides what an Allocate call gets, or why it gets nothing.
#pragma once

#include "services/plugin/device_plugin/volcano/admissions.h"
#include "services/plugin/inventory/inventory.h"

namespace npud::plugin {

struct Request {
  const Resource& resource;
  const Inventory& inventory;
  // Before the requested IDs are reclaimed.
  const api::Holdings& holdings;
};

// Refuses an unknown or repeated ID, and more than one existing vNPU.
absl::Status CheckIds(const absl::StatusOr<Request>& request, const Ids& ids);

// Whether `size` IDs are given by Volcano's annotation, for which the pod must be known.
bool FollowsSchedule(const Resource& resource, int size, const Settings& settings);

// The devices that kubelet's IDs stand for, for a container that is not known yet.
absl::StatusOr<api::Holding> GrantAsAsked(const Request& request, const Ids& ids);

// The container's part of what Volcano chose for its pod. kAlreadyExists if another pod holds one
// of the devices. For a slice that is yet to be cut, the device is its chip and the slice has no
// ID.
absl::StatusOr<api::Holding> GrantAsScheduled(const Request& request, const Ids& ids,
                                              const Admission& admission);

}  // namespace npud::plugin
