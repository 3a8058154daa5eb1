#include "e2e/harness/suite.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "common/base/text.h"
#include "e2e/harness/cluster.h"
#include "e2e/harness/wait.h"
#include "e2e/harness/yaml_merge.h"

namespace npud::e2e {

Path NpudBinary() { return std::filesystem::canonical("npud"); }

Instance::Instance(const Words& command, Path log, Words prefix)
    : log_(std::move(log)), prefix_(std::move(prefix)), supervisor_(prefix_ + command, log_) {}

Instance::~Instance() {
  supervisor_.Signal(SIGTERM);
  WaitUntil([&] { return supervisor_.Status().has_value(); });
  // Bazel shows a test's output only if it fails.
  if (!Variable("TEST_TARGET").empty() || std::uncaught_exceptions() > 0)
    fmt::print(stderr, "{}", Log());
}

std::string Instance::Log() const { return ReadFile(log_, size_t{64} << 20U).value_or(""); }

int Instance::port() const {
  constexpr std::string_view kAnnouncement = "serving HTTP on port ";
  if (!WaitUntil([&] {
        return Log().find(kAnnouncement) != std::string::npos || !IsAlive(supervisor_.pid());
      }) ||
      Log().find(kAnnouncement) == std::string::npos) {
    throw std::runtime_error("npud does not serve HTTP");
  }
  return std::stoi(Log().substr(Log().find(kAnnouncement) + kAnnouncement.size()));
}

Instance::Response Instance::Http(const std::string& path, const Words& curl_options,
                                  const std::string& scheme) const {
  const Words curl = {"curl",
                      "-s",
                      "-m",
                      "30",
                      "-w",
                      "%{http_code}",
                      fmt::format("{}://127.0.0.1:{}{}", scheme, port(), path)};
  const std::string output = Run(prefix_ + curl + curl_options).output;
  const size_t split = output.size() - 3;
  return {std::stoi(output.substr(split)), output.substr(0, split)};
}

Suite::Suite(const std::string& node, Cluster* api)
    : driver(sim::Simulator::Install(root.path(), node)), kubelet(root.path()), api_(api) {
  static int nodes = 0;
  node_name_ = fmt::format("scratch-{}", ++nodes);
  if (api_) api_->AddNodeObject(node_name_);
}

void Suite::Configure(const std::string& yaml) {
  const std::string own = fmt::format(R"(
hostRoot: {}
node: {{name: {}}}
http: {{address: 127.0.0.1, port: 0}}
driver: {{pollPeriod: 100ms, callTimeout: 30s}}
allocation: {{monitorGrace: 1m}}
kubernetes: {{enabled: {}, kubeconfig: "{}"}})",
                                      root.path().string(), node_name_, api_ != nullptr,
                                      api_ ? api_->kubeconfig().string() : "");
  root.Write(settings_file(), MergeYaml(own, yaml));
}

std::unique_ptr<Instance> Suite::LaunchAnother(const Words& command) {
  return std::make_unique<Instance>(command + Words{"-config", settings_file()},
                                    root / fmt::format("output-{}.log", ++launches_),
                                    api_ ? api_->InNetwork() : Words());
}

Instance& Suite::Launch(const std::string& yaml) {
  instance_.reset();
  Configure(yaml);
  instance_ = LaunchAnother();
  return *instance_;
}

Instance& Suite::Start(const std::string& yaml) {
  instance_.reset();
  const size_t lists = kubelet.history().size();
  Launch(yaml).port();
  Await("the first device list", [&] { return kubelet.history().size() > lists; });
  Await("npud to be ready", [&] { return instance_->Http("/readyz").status == 200; });
  return *instance_;
}

void Suite::Crash() {
  const std::map<std::string, pid_t> pids = Pids();
  instance_->supervisor().Signal(SIGKILL);
  Await("every process to end", [&] {
    return std::ranges::none_of(pids, [](const auto& service) { return IsAlive(service.second); });
  });
}

Outcome Suite::Cli(const Words& words) const {
  return Run((api_ ? api_->InNetwork() : Words()) +
             Words{"env", "NPUD_CONFIG=" + settings_file().string(), NpudBinary()} + words);
}

Json Suite::Status() const {
  return ParseJson(Cli({"status", "-o", "json"}).output).value_or(Json());
}

Json Suite::Chip(const std::string& name) const {
  const Json status = Status();
  for (const Json& chip : ItemsAt(status, "chips")) {
    if (TextAt(chip, "name") == name) return chip;
  }
  return {};
}

std::map<std::string, pid_t> Suite::Pids() const {
  std::map<std::string, pid_t> pids;
  const Json status = Status();
  for (const Json& service : ItemsAt(status, "services")) {
    pids[TextAt(service, "name")] = static_cast<pid_t>(IntAt(service, "pid").value_or(0));
  }
  return pids;
}

void Suite::Kill(const std::string& service) const {
  pid_t victim = 0;
  Await(service + " to run", [&] { return (victim = Pids()[service]) != 0; });
  kill(victim, SIGKILL);
  Await("a new " + service, [&] {
    const pid_t pid = Pids()[service];
    return pid != 0 && pid != victim;
  });
}

double Suite::Metric(const std::string& series) const {
  return MetricIn(instance_->Http("/metrics").body, series);
}

double MetricIn(const std::string& text, const std::string& series) {
  for (const std::string& line : SplitList(text, '\n')) {
    if (line.starts_with(series + " ")) return std::stod(line.substr(series.size()));
  }
  return -1;
}

}  // namespace npud::e2e
