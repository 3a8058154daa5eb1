// Every setting, typed. table.cc gives each one's key, flag, default, range and meaning.
#pragma once

#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/log.h"

namespace npud {

// A path on the host. Both are empty if the setting is.
struct HostPath {
  // As kubelet and the container runtime know it.
  Path on_host;
  // Where this process finds it: under `hostRoot`, which in tests is a scratch folder.
  Path local;

  bool empty() const { return on_host.empty(); }
  HostPath operator/(const Path& name) const { return {on_host / name, local / name}; }
};

enum class Injection { kAuto, kRuntime, kDevices, kCdi };

// The numbers are those of upstream's -hotReset.
enum class HotReset { kNone = -1, kInference, kOnline, kOffline };

struct Settings {
  Path host_root;
  HostPath run_directory;
  HostPath state_directory;
  Duration stall_timeout;
  bool fusion_director;
  bool shadow;

  struct {
    std::string name;
    std::string ip;
    std::string pod_name;
    std::string pod_namespace;
    std::string pod_uid;
  } node;

  struct {
    log::Level level;
    bool json;
    HostPath file;
    HostPath edge_file;
    int max_age_days;
    int max_backups;
  } log;

  struct {
    bool enabled;
    std::string address;
    int port;
    Path tls_certificate;
    Path tls_key;
  } http;

  struct {
    HostPath root;
    HostPath directory;
    std::vector<HostPath> library_path;
    HostPath dev;
    HostPath sys;
    HostPath proc;
    HostPath daemon_directory;
    HostPath nic_mapping_file;
    Duration poll_period;
    Duration call_timeout;
    Duration start_timeout;
    bool single_die_mode;
  } driver;

  struct {
    HostPath device_plugins;
    HostPath root;
    int port;
  } kubelet;

  struct {
    bool volcano;
    bool preset_vnpus;
    bool mixed_insert;
    int share_count;
    HostPath soft_share_directory;
    HostPath quota_directory;
    Injection injection;
    bool ascend_runtime_present;
    std::vector<HostPath> driver_mounts;
    HostPath cdi_directory;
    bool slow_node;
    HostPath custom_names_file;
    std::vector<int> excluded_chips;
    Duration monitor_grace;

    bool soft_share() const { return !soft_share_directory.empty(); }
    bool dynamic_vnpus() const { return !preset_vnpus; }
  } allocation;

  struct {
    HostPath policy_directory;
    HostPath dpu_file;
    bool auto_stowing;
    Duration link_down_timeout;
    HotReset hot_reset;
    Duration third_party_scan_delay;
    Duration reset_settle_time;
    Duration boot_timeout;
    Duration hang_sample_period;
  } faults;

  struct {
    bool enabled;
    Path kubeconfig;
    HostPath service_account;
    std::string api_host;
    int api_port;
    Duration request_timeout;
    Duration heartbeat;
    bool pods_from_kubelet;
    bool audit_pods;
    bool relist_on_watch_error;
    HostPath reset_directory;
    HostPath data_trace_directory;
  } kubernetes;

  struct {
    bool enabled;
    HostPath file;
    HostPath ras_root;
  } topology;

  struct {
    bool enabled;
    std::vector<HostPath> containerd_sockets;
    std::vector<HostPath> docker_sockets;
    std::vector<HostPath> cri_sockets;
    bool withhold;
  } duplicates;
};

}  // namespace npud
