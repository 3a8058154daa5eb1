#include "services/monitor/service.h"

#include "common/base/log.h"
#include "protos/monitor/explanation.rpc.h"
#include "protos/monitor/pause.rpc.h"
#include "services/monitor/model/explain.h"
#include "services/monitor/reset/reset_obstacles.h"
#include "services/monitor/watchers/driver_session.h"
#include "services/monitor/watchers/policy_watcher.h"

namespace npud::monitor {
namespace {

class Monitor : public Service {
 public:
  explicit Monitor(const ServiceContext& context)
      : context_(context),
        engine_(context_, {.on_orders = [this](const Orders& orders) { driver_.CarryOut(orders); },
                           .on_cluster = [this] { policy_.OnCluster(); }}),
        policy_(context_, engine_),
        driver_(context_, engine_) {
    Serve(api::Monitor::kCreateVnpu, &Monitor::CreateVnpu);
    Serve(api::Monitor::kDestroyVnpu, &Monitor::DestroyVnpu);
    Serve(api::Monitor::kIsolate, &Monitor::Isolate);
    Serve(api::Monitor::kRelease, &Monitor::Release);
    Serve(api::DriverControl::kSetPaused, &Monitor::SetPaused);
    context.server.OnCall(api::DriverControl::kGetPaused, [this](const auto&, const auto& reply) {
      api::Pause pause;
      pause.set_paused(engine_.model().stored().paused());
      reply(pause);
    });
    context.server.OnCall(api::Explainer::kExplain,
                          [this](const auto& question, const auto& reply) {
                            engine_.DecideNow();
                            reply(Explain(engine_.model().state(), question));
                          });
  }

  std::string NotReady() const override {
    const std::string& what = engine_.published().waiting_for();
    return what.empty() ? "" : "waiting for " + what;
  }

  std::string Degraded() const override {
    std::vector<std::string> troubles = driver_.Troubles();
    troubles.insert(troubles.begin(), DescribeUnknownChips(engine_.model()));
    std::ranges::copy(BlockedResets(engine_.model().state()), std::back_inserter(troubles));
    troubles.push_back(MessageOf(engine_.save_status()));
    for (const auto& [file, error] : engine_.model().policy_errors()) troubles.push_back(error);
    std::erase(troubles, "");
    return fmt::to_string(fmt::join(troubles, "; "));
  }

  void Collect(Metrics& scrape) const override {
    CollectGauges(engine_.model(), engine_.published(), scrape);
    driver_.Collect(scrape);
  }

 private:
  template <typename Response>
  using Answer = Async<absl::StatusOr<Response>>;

  template <typename Request, typename Response>
  void Serve(rpc::Unary<Request, Response> method, Answer<Response> (Monitor::*flow)(Request)) {
    context_.server.OnCall(method, [this, flow](const Request& request, auto reply) {
      calls_.Spawn((this->*flow)(request), std::move(reply));
    });
  }

  absl::StatusOr<ChipWatcher*> ChipToChange(int id) {
    if (!context_.settings.shadow) return driver_.WatcherOf(id);
    return absl::FailedPreconditionError("in shadow mode nothing in the driver is changed");
  }

  Answer<api::Vnpu> CreateVnpu(api::CreateVnpuRequest request) {
    CO_ASSIGN_OR_RETURN(ChipWatcher * chip, ChipToChange(request.chip()));
    co_return co_await chip->CreateVnpu(std::move(request));
  }

  Answer<api::Empty> DestroyVnpu(api::DestroyVnpuRequest request) {
    CO_ASSIGN_OR_RETURN(ChipWatcher * chip, ChipToChange(request.chip()));
    co_return co_await chip->DestroyVnpu(request.id());
  }

  Answer<api::Empty> Isolate(api::IsolateRequest request) {
    CO_RETURN_IF_ERROR(engine_.model().Isolate(engine_.now(), request));
    log::Info("chip {} is isolated: {}", request.chip(), request.reason());
    co_return co_await AnswerOnceSaved();
  }

  Answer<api::Empty> Release(api::ReleaseRequest request) {
    CO_RETURN_IF_ERROR(engine_.model().Release(engine_.now(), request));
    co_return co_await AnswerOnceSaved();
  }

  Answer<api::Empty> AnswerOnceSaved() {
    const absl::Status saved = co_await engine_.Commit();
    if (saved.ok()) co_return api::Empty();
    co_return absl::UnavailableError("in force, but not saved: " + MessageOf(saved));
  }

  Answer<api::PauseProgress> SetPaused(api::Pause request) {
    const bool before = engine_.model().stored().paused();
    CO_RETURN_IF_ERROR(engine_.model().SetPaused(engine_.now(), request.paused()));
    // Unless it is saved, the next process would not know of it, and would load the driver again.
    if (const absl::Status saved = co_await engine_.Commit(); !saved.ok()) {
      engine_.model().SetPaused(engine_.now(), before).IgnoreError();
      engine_.Changed();
      co_return absl::InternalError("cannot save the change: " + MessageOf(saved));
    }
    if (request.paused() != before)
      log::Info("{}", before ? "resumed" : "paused; letting go of the driver");
    api::PauseProgress progress;
    progress.set_letting_go(driver_.FollowPause());
    co_return progress;
  }

  ServiceContext context_;
  Engine engine_;
  PolicyWatcher policy_;
  DriverSession driver_;
  TaskGroup calls_{context_.loop};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Service>> Start(const ServiceContext& context) {
  return std::make_unique<Monitor>(context);
}

}  // namespace npud::monitor
