#include "e2e/bench/contender.h"

#include <fmt/core.h>

#include "e2e/harness/upstream.h"
#include "e2e/harness/wait.h"

namespace npud::e2e {

std::list<Contender> Contender::All(const std::string& node, bool volcano) {
  std::list<Contender> all;
  all.emplace_back(node, fmt::format("volcano: {}", volcano));
  if (UpstreamBinary().empty()) return all;
  Contender& upstream = all.emplace_back(node, "");
  upstream.upstream_command_ = UpstreamCommand(Cluster::Shared(), upstream.suite.root.path(),
                                               upstream.suite.node_name(), volcano);
  return all;
}

Contender::Contender(const std::string& node, const std::string& allocation)
    : suite(node, &Cluster::Shared()) {
  suite.Configure(fmt::format("{{driver: {{pollPeriod: 5s}}, allocation: {{{}}}}}", allocation));
}

void Contender::Launch() {
  running_ = is_upstream()
                 ? std::make_unique<Instance>(upstream_command_, suite.root / "upstream.log")
                 : suite.LaunchAnother();
}

void Contender::Start() {
  Launch();
  const std::string map =
      "/api/v1/namespaces/kube-system/configmaps/mindx-dl-deviceinfo-" + suite.node_name();
  Await("the ConfigMap", [&] { return TextAt(Cluster::Shared().Get(map), "kind") == "ConfigMap"; });
  Await("the device list", [&] { return !suite.kubelet.Healthy().empty(); });
}

void Contender::Stop() {
  running_.reset();
  Await("the stream to end", [&] { return suite.kubelet.Healthy().empty(); });
}

std::vector<pid_t> Contender::Processes() const {
  if (is_upstream()) return {running_->supervisor().pid()};
  std::vector<pid_t> pids;
  for (const auto& [name, pid] : suite.Pids()) pids.push_back(pid);
  return pids;
}

std::string Contender::Label(const std::string& name, double value) const {
  static std::map<std::string, double> of_npud;
  if (is_upstream()) return fmt::format("{}: upstream, {:.1f}x", name, value / of_npud.at(name));
  of_npud[name] = value;
  return name;
}

void Contender::Report(const std::string& name, const Samples& samples) const {
  e2e::Report(Label(name, samples.Quantile(0.5)), samples);
}

void Contender::Report(const std::string& name, double value, const std::string& unit) const {
  e2e::Report(Label(name, value), value, unit);
}

}  // namespace npud::e2e
