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
    rpc::Server& server = context.server;
    server.OnCall(api::Monitor::kCreateVnpu, [this](const auto& request, const auto& reply) {
      ChangeChip(request.chip(), reply,
                 [&](ChipWatcher& chip) { chip.CreateVnpu(request, reply); });
    });
    server.OnCall(api::Monitor::kDestroyVnpu, [this](const auto& request, const auto& reply) {
      ChangeChip(request.chip(), reply,
                 [&](ChipWatcher& chip) { chip.DestroyVnpu(request.id(), reply); });
    });
    server.OnCall(api::Monitor::kIsolate, [this](const auto& request, const auto& reply) {
      const absl::Status status = engine_.model().Isolate(engine_.now(), request);
      if (status.ok()) log::Info("chip {} is isolated: {}", request.chip(), request.reason());
      AnswerOnceSaved(status, reply);
    });
    server.OnCall(api::Monitor::kRelease, [this](const auto& request, const auto& reply) {
      AnswerOnceSaved(engine_.model().Release(engine_.now(), request), reply);
    });
    server.OnCall(api::DriverControl::kGetPaused, [this](const auto&, const auto& reply) {
      api::Pause pause;
      pause.set_paused(engine_.model().stored().paused());
      reply(pause);
    });
    server.OnCall(api::DriverControl::kSetPaused, [this](const auto& request, const auto& reply) {
      SetPaused(request.paused(), reply);
    });
    server.OnCall(api::Explainer::kExplain, [this](const auto& question, const auto& reply) {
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
  void ChangeChip(int id, const auto& reply, const auto& use) {
    const absl::StatusOr<ChipWatcher*> chip = driver_.WatcherOf(id);
    if (context_.settings.shadow) {
      reply(absl::FailedPreconditionError("in shadow mode nothing in the driver is changed"));
    } else if (chip.ok()) {
      use(**chip);
    } else {
      reply(chip.status());
    }
  }

  void SetPaused(bool paused,
                 const std::function<void(absl::StatusOr<api::PauseProgress>)>& reply) {
    const bool before = engine_.model().stored().paused();
    if (const absl::Status status = engine_.model().SetPaused(engine_.now(), paused);
        !status.ok()) {
      reply(status);
      return;
    }
    engine_.Commit([this, paused, before, reply](const absl::Status& saved) {
      // The next process would not know of it, and would load the driver again.
      if (!saved.ok()) {
        engine_.model().SetPaused(engine_.now(), before).IgnoreError();
        engine_.Changed();
        reply(absl::InternalError("cannot save the change: " + MessageOf(saved)));
        return;
      }
      if (paused != before)
        log::Info("{}", paused ? "paused; letting go of the driver" : "resumed");
      api::PauseProgress progress;
      progress.set_letting_go(driver_.FollowPause());
      reply(progress);
    });
  }

  void AnswerOnceSaved(const absl::Status& status,
                       const std::function<void(absl::StatusOr<api::Empty>)>& reply) {
    if (!status.ok()) {
      reply(status);
      return;
    }
    engine_.Commit([reply](const absl::Status& saved) {
      if (saved.ok()) {
        reply(api::Empty());
      } else {
        reply(absl::UnavailableError("in force, but not saved: " + MessageOf(saved)));
      }
    });
  }

  ServiceContext context_;
  Engine engine_;
  PolicyWatcher policy_;
  DriverSession driver_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Service>> Start(const ServiceContext& context) {
  return std::make_unique<Monitor>(context);
}

}  // namespace npud::monitor
