#include "e2e/harness/cluster.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/base/text.h"
#include "e2e/harness/wait.h"

namespace npud::e2e {
namespace {

constexpr const char* kPods = "/api/v1/namespaces/default/pods";
constexpr const char* kNpudPods =
    "/api/v1/namespaces/kube-system/pods?labelSelector=app.kubernetes.io/instance=npud";

// The defaults are under /user, which would be the real host's.
constexpr const char* kValuesForTests = R"(
settings:
  kubernetes: {resetDirectory: /var/lib/jobs/reset, dataTraceDirectory: /var/lib/jobs/datatrace})";

Path Runfile(const Path& path) { return std::filesystem::absolute(path); }

JsonObject ToObject(const std::map<std::string, std::string>& pairs) {
  JsonObject object;
  for (const auto& [key, value] : pairs) object[key] = value;
  return object;
}

void Write(const Path& file, const std::string& text) {
  if (const absl::Status written = ReplaceFile(file, text); !written.ok())
    throw std::runtime_error(MessageOf(written));
}

}  // namespace

Path ChartFolder() { return std::filesystem::canonical("charts/npud/Chart.yaml").parent_path(); }

Json Pod::Container(const std::string& container_name, int container_chips) const {
  JsonObject limits;
  if (container_chips > 0) limits[resource] = container_chips;
  return {{"name", container_name},
          {"image", "localhost/busybox:1"},
          {"command", JsonArray{"sh", "-c", "trap exit TERM; (" + script + ") & wait $!"}},
          {"resources", JsonObject{{"limits", limits}}}};
}

Json Pod::Manifest() const {
  JsonArray containers;
  containers.push_back(Container("main", chips));
  return {{"apiVersion", "v1"},
          {"kind", "Pod"},
          {"metadata",
           {{"name", name}, {"annotations", ToObject(annotations)}, {"labels", ToObject(labels)}}},
          {"spec",
           {{"nodeName", node},
            {"restartPolicy", "Never"},
            {"terminationGracePeriodSeconds", 1},
            {"automountServiceAccountToken", false},
            {"containers", containers}}}};
}

std::string Cluster::Missing() {
  static const std::string missing = []() -> std::string {
    if (geteuid() != 0) return "a real cluster needs root";
    if (Run({"unshare", "-muinpCf", "true"}).status != 0)
      return "a real cluster needs the right to make namespaces";
    return MissingProgram(
        {"kubelet", "kube-apiserver", "kubectl", "helm", "etcd", "containerd", "runc"});
  }();
  return missing;
}

bool Cluster::Since(int minor) {
  return std::stoi(SplitList(Check({"kubelet", "--version"}), '.').at(1)) >= minor;
}

Cluster& Cluster::Shared() {
  static Cluster cluster;
  return cluster;
}

Cluster::Cluster(const std::map<std::string, std::string>& flags, const Path& programs)
    : dir_(Check({"mktemp", "-d", "/tmp/npud-cluster-XXXXXX"})), environment_{"env"} {
  if (!programs.empty())
    environment_.push_back(fmt::format("PATH={}:{}", programs.string(), Variable("PATH")));
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
  lifeline_ = Fd(ends[1]);
  janitor_ = std::make_unique<Process>(
      Words{"setsid", "sh", "-c", R"(read -r _ || { "$0" down "$1" && rm -rf "$1"; })",
            Runfile("e2e/cluster/one-node"), dir_},
      "/dev/null", Fd(ends[0]).get());

  // By default kubelet reports its devices, and updates mounted files, only now and then.
  std::map<std::string, std::string> all = flags;
  all["kubelet"] = "--node-status-update-frequency=500ms\n--sync-frequency=3s\n" + all["kubelet"];
  for (const auto& [component, lines] : all) Write(dir_ / (component + ".flags"), lines + "\n");
  Check(Script({"up", dir_}));
}

Cluster::~Cluster() {
  lifeline_ = Fd();
  janitor_->Wait();
}

void Cluster::Keep() {
  if (write(lifeline_.get(), "\n", 1) != 1) throw std::runtime_error("cannot keep the cluster");
}

Words Cluster::Script(const Words& words) const {
  return environment_ + Words{Runfile("e2e/cluster/one-node")} + words;
}

Path Cluster::root() const {
  return Path("/proc") / Trim(ReadFile(dir_ / "pid/init").value()) / "root";
}
Words Cluster::OnNode() const { return Script({"run", dir_}); }
Words Cluster::InNetwork() const {
  return {"nsenter", "--net=" + (root().parent_path() / "ns/net").string()};
}

void Cluster::Control(const std::string& verb, const std::string& component,
                      const std::string& signal) const {
  Check(Words{"env", "ONE_NODE_SIGNAL=" + signal} + Script({verb, dir_, component}));
}

std::string Cluster::Kubectl(const Words& words, const std::string& input) const {
  return Check(OnNode() + Words{"kubectl"} + words, input);
}

Json Cluster::Request(const std::string& method, const std::string& path, const Json& body) const {
  Words curl = {"curl",
                "-gs",
                "-m",
                "60",
                "-X",
                method,
                "--cacert",
                dir_ / "pki/ca.crt",
                "--cert",
                dir_ / "pki/admin.crt",
                "--key",
                dir_ / "pki/admin.key",
                "https://127.0.0.1" + path};
  const std::string type = method == "PATCH" ? "application/merge-patch+json" : "application/json";
  if (!body.is_null()) curl = curl + Words{"-H", "Content-Type: " + type, "--data-binary", "@-"};
  return ParseJson(Run(InNetwork() + curl, ToJson(body)).output).value_or(Json());
}

void Cluster::Apply(const Json& manifest) const {
  Kubectl({"apply", "--validate=false", "-f", "-"}, ToJson(manifest));
}

void Cluster::AddNodeObject(const std::string& name) const {
  JsonArray addresses;
  addresses.push_back({{"type", "InternalIP"}, {"address", "192.0.2.1"}});
  const Json node = Request(
      "POST", "/api/v1/nodes",
      {{"metadata", JsonObject{{"name", name}, {"labels", JsonObject{{"stand-in", "true"}}}}},
       {"spec", JsonObject{{"unschedulable", true}}},
       {"status", JsonObject{{"addresses", addresses}}}});
  if (TextAt(node, "kind") != "Node") throw std::runtime_error(ToJson(node));
}

void Cluster::Reset() const {
  DeletePods();
  if (NpudPod().empty()) return;
  Check(OnNode() + Words{"helm", "uninstall", "npud", "-n", "kube-system"});
  Await("npud's pod to go", [&] { return ItemsAt(Get(kNpudPods), "items").empty(); });
  Request("DELETE", fmt::format("/api/v1/namespaces/kube-system/configmaps/mindx-dl-deviceinfo-{}",
                                kNodeName));
  Check(OnNode() + Words{"rm", "-rf", "/var/lib/npud"});
}

sim::Simulator Cluster::InstallDriver(const std::string& node) const {
  // Each daemon runs as its own user, and shows the simulator that it does by a lock.
  const char* script = node == "200i-soc" ? R"(mount --bind /opt /var; "$0" / install "$1"
                                               touch /run/vnpu_cfg_lock/{slogd,dmp_daemon})"
                                          : R"("$0" / install "$1")";
  Check(OnNode() +
        Words{"unshare", "-m", "bash", "-ec", script, Runfile("e2e/simulator/npu-sim"), node});
  return sim::Simulator(root());
}

std::string Cluster::Helm(const std::string& values, const std::string& release) {
  if (!std::exchange(image_imported_, true))
    Check(Script({"import", dir_, Runfile("npud-image.tar")}));
  Write(dir_ / "values.yaml", fmt::format("{}\nnodeSelector: {{kubernetes.io/hostname: {}}}\n",
                                          kValuesForTests, kNodeName));
  // A sanitizer's report must outlive the pod, which sees the node's /dev.
  Words sanitized;
  if (const std::string reports = Variable("NPUD_SANITIZER_REPORTS"); !reports.empty()) {
    Check(OnNode() + Words{"mount", "-m", "--bind", reports, "/dev/reports"});
    sanitized = {
        "--set=resources.limits.memory=4Gi",
        "--set=extraEnv.ASAN_OPTIONS=" + Variable("ASAN_OPTIONS") + ":log_path=/dev/reports/pod"};
  }
  return Check(
      OnNode() +
          Words{"env", "HOME=" + dir_.string(), "helm", "upgrade", "--install", release,
                ChartFolder(), "-n", "kube-system", "-f", dir_ / "values.yaml", "-f", "-"} +
          sanitized,
      values);
}

void Cluster::AwaitNpud() const {
  Await("npud to be ready", [&] { return NpudHttp("/readyz") == "ok"; });
}

sim::Simulator Cluster::Install(const std::string& node, const std::string& values) {
  Reset();
  sim::Simulator driver = InstallDriver(node);
  Helm(values);
  AwaitNpud();
  return driver;
}

std::string Cluster::NpudPod() const {
  const Json pods = Get(kNpudPods);
  for (const Json& pod : ItemsAt(pods, "items")) {
    if (At(pod, "metadata", "deletionTimestamp").is_null()) return TextAt(pod, "metadata", "name");
  }
  return "";
}

Outcome Cluster::Npud(const Words& words) const {
  return Run(OnNode() + Words{"kubectl", "-n", "kube-system", "exec", NpudPod(), "--", "npud"} +
             words);
}

std::string Cluster::NpudHttp(const std::string& path) const {
  const std::string address =
      TextAt(Get("/api/v1/namespaces/kube-system/pods/" + NpudPod()), "status", "podIP");
  if (address.empty()) return "";
  return Run(InNetwork() +
             Words{"curl", "-s", "-m", "5", fmt::format("http://{}:11251{}", address, path)})
      .output;
}

void Cluster::KillService(const std::string& service) const {
  // The node has a process namespace of its own, so this sees only the cluster's processes.
  const std::string name = ("npud-" + service).substr(0, 15);
  Run(OnNode() +
      Words{
          "sh", "-c",
          R"(for f in $(grep -lsx "$0" /proc/[0-9]*/comm); do p=${f#/proc/}; kill -9 "${p%/*}"; done)",
          name});
}

int64_t Cluster::Allocatable(const std::string& resource) const {
  const std::string count =
      TextAt(Get(fmt::format("/api/v1/nodes/{}", kNodeName)), "status", "allocatable", resource);
  return ParseInteger<int64_t>(count).value_or(0);
}

void Cluster::CreatePod(const Json& manifest) const {
  const Json created = Request("POST", kPods, manifest);
  if (TextAt(created, "kind") != "Pod") throw std::runtime_error(ToJson(created));
}

void Cluster::StartPod(const Json& manifest) const {
  CreatePod(manifest);
  Json status;
  WaitUntil([&] {
    status = At(GetPod(TextAt(manifest, "metadata", "name")), "status");
    return TextAt(status, "phase") != "Pending";
  });
  if (TextAt(status, "phase") != "Running")
    throw std::runtime_error("a pod does not run: " + ToJson(status));
}

void Cluster::DeletePods(const Words& names) const {
  const std::string here = fmt::format("{}?fieldSelector=spec.nodeName={}", kPods, kNodeName);
  if (names.empty()) Request("DELETE", kPods);
  for (const std::string& name : names) Request("DELETE", fmt::format("{}/{}", kPods, name));
  Await("pods to go", [&] {
    const Json pods = Get(here);
    return std::ranges::none_of(ItemsAt(pods, "items"), [&](const Json& pod) {
      return names.empty() || std::ranges::count(names, TextAt(pod, "metadata", "name")) > 0;
    });
  });
}

std::string Cluster::Exec(const std::string& pod, const std::string& script,
                          const std::string& container) const {
  return Kubectl({"exec", pod, "-c", container, "--", "sh", "-c", script});
}

Words Cluster::ChipNodesIn(const std::string& pod, const std::string& container) const {
  return SplitList(Exec(pod, "ls /dev | grep '^davinci[0-9]' || true", container), '\n');
}

std::string Cluster::Diagnostics() const {
  return Run(OnNode() + Words{"sh", "-c",
                              "kubectl get pods -A; kubectl get events -A | tail -n 30; "
                              "tail -n 150 /var/log/pods/*npud*/npud/*.log"})
      .output;
}

}  // namespace npud::e2e
