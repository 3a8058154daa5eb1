// The operator's own resource and device names, from deviceNameCustomization.json.
//
// Inside npud every name is the built-in one. Whatever crosses to kubelet or the API server is
// translated here, in both directions. A name that has no custom form passes unchanged.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/files.h"

namespace npud {

class CustomNames {
 public:
  // Translates nothing.
  CustomNames() = default;

  // A missing file, or an entry whose names are all empty, customises nothing.
  static absl::StatusOr<CustomNames> Load(const Path& file);
  static absl::StatusOr<CustomNames> Parse(std::string_view json);

  // Only the entry for a node whose chips are of `type`. Several types may share one public name,
  // so translate back with this.
  CustomNames For(std::string_view type) const;

  // A resource name, alone or with a suffix such as "-Unhealthy". vNPU and mixed-insert resources
  // keep their names.
  std::string PublicResource(std::string_view resource) const;
  std::string BuiltInResource(std::string_view resource) const;

  // Every name of a chip or a share in `text`, which may be one name, a list or JSON.
  std::string PublicDevices(std::string_view text) const;
  std::string BuiltInDevices(std::string_view text) const;

  // The key of the pod's configuration annotation on a node whose chips are of `type`.
  std::string ConfigurationKey(std::string_view type, std::string_view built_in) const;

 private:
  struct Entry {
    std::string type;
    std::string resource;
    std::string device_prefix;
    std::string configuration_key;
  };

  std::vector<Entry> entries_;
};

}  // namespace npud
