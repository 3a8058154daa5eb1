#include "services/plugin/kubelet/resource_socket.h"

#include <sys/stat.h>

#include "common/base/log.h"
#include "services/plugin/kubelet/pod_resources.h"

namespace npud::plugin {
namespace {

constexpr Duration kKubeletPatience = 5s;

v1beta1::Options OurOptions() {
  v1beta1::Options options;
  options.set_get_preferred_allocation_available(true);
  return options;
}

}  // namespace

ResourceSocket::ResourceSocket(Loop& loop, const Settings& settings, const std::string& type,
                               std::string resource_name, Task on_connected)
    : loop_(loop),
      socket_(settings.kubelet.device_plugins.local / (type + ".sock")),
      resource_name_(std::move(resource_name)),
      on_connected_(std::move(on_connected)),
      server_(loop),
      devices_(server_, v1beta1::DevicePlugin::kListAndWatch, [this] { OnStreamsChanged(); }),
      kubelet_(loop, settings.kubelet.device_plugins.local / "kubelet.sock") {
  server_.OnCall(v1beta1::DevicePlugin::kGetDevicePluginOptions,
                 [](const auto&, const auto& reply) { reply(OurOptions()); });
}

ResourceSocket::FileId ResourceSocket::IdOf(const Path& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) return std::nullopt;
  return std::tuple(file.st_ino, file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
}

void ResourceSocket::Check() {
  if (!Registered()) registering_ = Spawn(loop_, RegisterWithRetries(absl::OkStatus()));
}

void ResourceSocket::Restart() {
  own_socket_.reset();
  Check();
}

Async<> ResourceSocket::RegisterWithRetries(absl::Status last_try) {
  if (last_try.ok()) last_try = co_await Register();
  while (!last_try.ok()) {
    registered_with_.reset();
    problem_ = MessageOf(last_try);
    co_await Sleep(loop_, backoff_.Next());
    if (Registered()) co_return;  // kubelet has opened a stream after all
    last_try = co_await Register();
  }
}

Async<absl::Status> ResourceSocket::Register() {
  if (!Listening()) {
    own_socket_.reset();
    CO_RETURN_IF_ERROR(server_.Listen(socket_));
    own_socket_ = IdOf(socket_);
  }
  registered_with_ = IdOf(kubelet_.socket());
  if (!registered_with_) co_return absl::NotFoundError("there is no " + kubelet_.socket().string());
  if (std::exchange(last_kubelet_, registered_with_) != registered_with_) backoff_.Reset();

  v1beta1::RegisterRequest request;
  request.set_version("v1beta1");
  request.set_endpoint(socket_.filename());
  request.set_resource_name(resource_name_);
  *request.mutable_options() = OurOptions();
  CO_RETURN_IF_ERROR(
      (co_await Call(kubelet_, v1beta1::Registration::kRegister, request, kKubeletPatience))
          .status());

  problem_ = "kubelet has not asked for the devices";
  if (devices_.subscribers() == 0) co_await Sleep(loop_, kKubeletPatience);
  co_return devices_.subscribers() > 0 ? absl::OkStatus() : absl::UnavailableError(problem_);
}

void ResourceSocket::OnStreamsChanged() {
  if (devices_.subscribers() > 0) {
    // An old stream's end may have been heard while this one was on its way.
    if (!registered_with_) registered_with_ = IdOf(kubelet_.socket());
    connected_at_ = loop_.now();
    log::Info("kubelet is watching {}", resource_name_);
    on_connected_();
    return;
  }
  // Keep backing off from a kubelet that drops each stream at once.
  if (loop_.now() - connected_at_ > 1s) backoff_.Reset();
  registering_ =
      Spawn(loop_, RegisterWithRetries(absl::UnavailableError("kubelet has closed its stream")));
}

std::string ResourceSocket::Problem() const {
  if (devices_.subscribers() > 0) return "";
  return fmt::format("{} is not offered: {} (kubelet.devicePlugins)", resource_name_, problem_);
}

}  // namespace npud::plugin
