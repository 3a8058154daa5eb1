#include "e2e/bench/contender.h"

#include <fmt/core.h>

#include "e2e/harness/upstream.h"
#include "e2e/harness/wait.h"

namespace npud::e2e {
namespace {

constexpr const char* kShareDirectory = "/var/lib/share";

// The C library counts CPUs in these files.
constexpr const char* kReportCpus = R"(set -e
for file in online possible; do mount --bind "$0" /sys/devices/system/cpu/$file; done
exec "$@")";

}  // namespace

std::list<Contender> Contender::All(const Shape& shape) {
  std::list<Contender> all;
  all.emplace_back(shape, /*upstream=*/false);
  if (!UpstreamBinary().empty()) all.emplace_back(shape, /*upstream=*/true);
  return all;
}

Contender::Contender(Shape shape, bool upstream)
    : suite(shape.node, &Cluster::Shared()),
      shape_(std::move(shape)),
      upstream_(upstream),
      command_(upstream_ ? UpstreamRun() : NpudRun()) {
  if (shape_.driver_delay > 0ms) suite.driver.Delay({}, shape_.driver_delay);
  if (shape_.pods > 0) AddPods();
}

Contender::~Contender() {
  running_.reset();
  Cluster::Shared().Request(
      "DELETE",
      "/api/v1/namespaces/default/pods?gracePeriodSeconds=0&fieldSelector=spec.nodeName=" +
          suite.node_name());
}

Words Contender::UpstreamRun() const {
  Words command = UpstreamCommand(Cluster::Shared(), suite.root.path(), suite.node_name()) +
                  Words{fmt::format("-volcanoType={}", shape_.volcano),
                        fmt::format("-shareDevCount={}", shape_.shares)};
  if (shape_.shares > 1)
    command.push_back(fmt::format("-softShareDevConfigDir={}", kShareDirectory));
  if (shape_.cpus == 0) return command;
  return Words{"env", fmt::format("GOMAXPROCS={}", shape_.cpus)} + command;
}

Words Contender::NpudRun() {
  suite.Configure(fmt::format(R"(
driver: {{pollPeriod: 5s}}
allocation: {{volcano: {}, shareCount: {}, softShareDirectory: "{}"}})",
                              shape_.volcano, shape_.shares,
                              shape_.shares > 1 ? kShareDirectory : ""));
  Words command = {NpudBinary(), "run"};
  if (shape_.cpus == 0) return command;
  suite.root.Write(suite.root / "cpus", fmt::format("0-{}\n", shape_.cpus - 1));
  return Words{"unshare", "--mount", "sh", "-c", kReportCpus, suite.root / "cpus"} + command;
}

void Contender::AddPods() {
  JsonArray manifests;
  for (int i = 0; i < shape_.pods; ++i) {
    Pod pod = PodOfUsualSize(fmt::format("{}-other-{}", suite.node_name(), i));
    pod.node = suite.node_name();
    manifests.push_back(pod.Manifest());
    suite.kubelet.List(pod.name);
  }
  Cluster::Shared().Kubectl({"create", "--validate=false", "-f", "-"},
                            ToJson({{"apiVersion", "v1"}, {"kind", "List"}, {"items", manifests}}));
}

void Contender::Launch() {
  running_ = upstream_ ? std::make_unique<Instance>(command_, suite.root / "upstream.log")
                       : suite.LaunchAnother(command_);
}

Instance& Contender::Start() {
  Launch();
  const std::string map =
      "/api/v1/namespaces/kube-system/configmaps/mindx-dl-deviceinfo-" + suite.node_name();
  Await("the ConfigMap", [&] { return TextAt(Cluster::Shared().Get(map), "kind") == "ConfigMap"; });
  Await("the device list", [&] { return HealthyChips() > 0; });
  return *running_;
}

void Contender::Stop() {
  running_.reset();
  Await("the stream to end", [&] { return HealthyChips() == 0; });
}

std::vector<pid_t> Contender::Processes() const {
  if (upstream_) return {running_->supervisor().pid()};
  std::vector<pid_t> pids;
  for (const auto& [name, pid] : suite.Pids()) pids.push_back(pid);
  return pids;
}

size_t Contender::HealthyChips() const {
  // A chip's shares lie together, and looking at all of them would be most of the figure.
  const auto& devices = suite.kubelet.Devices().devices();
  size_t healthy = 0;
  for (int i = 0; i < devices.size(); i += shape_.shares) {
    if (devices[i].health() == "Healthy") ++healthy;
  }
  return healthy;
}

}  // namespace npud::e2e
