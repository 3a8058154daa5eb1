#include "services/plugin/kubelet/resource_socket.h"

#include <sys/stat.h>

namespace npud::plugin {
namespace {

constexpr Duration kKubeletPatience = 5s;

v1beta1::Options OurOptions() {
  v1beta1::Options options;
  options.set_get_preferred_allocation_available(true);
  return options;
}

}  // namespace

Endpoint::Endpoint(Loop& loop, const Settings& settings, const std::string& type,
                   std::string resource_name, Task on_connected)
    : loop_(loop),
      socket_(settings.kubelet.device_plugins.local / (type + ".sock")),
      kubelet_socket_(settings.kubelet.device_plugins.local / "kubelet.sock"),
      resource_name_(std::move(resource_name)),
      on_connected_(std::move(on_connected)),
      server_(loop),
      devices_(server_, v1beta1::DevicePlugin::kListAndWatch, [this] { OnStreamsChanged(); }),
      kubelet_(loop, kubelet_socket_) {
  server_.OnCall(v1beta1::DevicePlugin::kGetDevicePluginOptions,
                 [](const auto&, const auto& reply) { reply(OurOptions()); });
}

std::optional<Endpoint::FileId> Endpoint::IdOf(const Path& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) return std::nullopt;
  return FileId(file.st_ino, file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
}

void Endpoint::Check() {
  if (!own_socket_id_ || own_socket_id_ != IdOf(socket_)) {
    registered_with_.reset();
    const absl::Status listening = server_.Listen(socket_);
    own_socket_id_ = IdOf(socket_);
    if (!listening.ok()) {
      own_socket_id_.reset();
      RetryLater(listening);
      return;
    }
  }
  const std::optional<FileId> kubelet = IdOf(kubelet_socket_);
  if (!kubelet) {
    RetryLater(absl::NotFoundError("there is no " + kubelet_socket_.string()));
  } else if (kubelet != registered_with_) {
    registered_with_ = kubelet;
    if (std::exchange(last_kubelet_, kubelet) != kubelet) backoff_.Reset();
    Register();
  }
}

void Endpoint::Restart() {
  own_socket_id_.reset();
  Check();
}

void Endpoint::Register() {
  v1beta1::RegisterRequest request;
  request.set_version("v1beta1");
  request.set_endpoint(socket_.filename());
  request.set_resource_name(resource_name_);
  *request.mutable_options() = OurOptions();
  retry_.Cancel();
  call_ = kubelet_.Call(v1beta1::Registration::kRegister, request, kKubeletPatience,
                        [this](const absl::StatusOr<v1beta1::Empty>& answer) {
                          if (!answer.ok()) {
                            RetryLater(answer.status());
                          } else if (devices_.subscribers() == 0 && registered_with_) {
                            problem_ = "kubelet has not asked for the devices";
                            retry_ = loop_.After(kKubeletPatience, [this] {
                              RetryLater(absl::UnavailableError(problem_));
                            });
                          }
                        });
}

void Endpoint::RetryLater(const absl::Status& problem) {
  call_.Cancel();
  registered_with_.reset();
  problem_ = MessageOf(problem);
  retry_ = loop_.After(backoff_.Next(), [this] { Check(); });
}

void Endpoint::OnStreamsChanged() {
  if (devices_.subscribers() > 0) {
    // An old stream's end may have been heard while this one was on its way.
    if (!registered_with_) registered_with_ = IdOf(kubelet_socket_);
    retry_.Cancel();
    connected_at_ = SteadyClock::now();
    log::Info("kubelet is watching {}", resource_name_);
    on_connected_();
    return;
  }
  // A kubelet that drops each stream at once is not hammered.
  if (SteadyClock::now() - connected_at_ > 1s) backoff_.Reset();
  RetryLater(absl::UnavailableError("kubelet has closed its stream"));
}

std::string Endpoint::Problem() const {
  if (devices_.subscribers() > 0) return "";
  return fmt::format("{} is not offered: {} (kubelet.devicePlugins)", resource_name_, problem_);
}

}  // namespace npud::plugin
