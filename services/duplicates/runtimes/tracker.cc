#include "services/duplicates/runtimes/tracker.h"

#include "common/base/log.h"

namespace npud::duplicates {
namespace {

constexpr Duration kPollPeriod = 5s;
// containerd does not confirm a subscription, so a second scan soon follows the first.
constexpr Duration kSecondScan = 2s;
constexpr Duration kResyncPeriod = 5min;

}  // namespace

ContainerTracker::ContainerTracker(Loop& loop, std::string name, std::unique_ptr<Runtime> runtime,
                                   Task on_change)
    : loop_(loop),
      name_(std::move(name)),
      runtime_(std::move(runtime)),
      on_change_(std::move(on_change)) {
  Connect();
}

void ContainerTracker::Connect() {
  subscription_ = runtime_->Subscribe(
      {.on_change = [this](const std::string& key,
                           bool running) { Add({running ? Step::kInspect : Step::kForget, key}); },
       .on_end =
           [this](const absl::Status& status) {
             Fail(status.ok() ? absl::UnavailableError("it ended its events") : status);
           }});
  scan_pause_ = kSecondScan;
  Add({Step::kList});
}

void ContainerTracker::Add(Step step) {
  steps_.push_back(std::move(step));
  Work();
}

void ContainerTracker::Work() {
  while (!call_ && !steps_.empty()) {
    const Step step = std::move(steps_.front());
    steps_.pop_front();
    if (step.kind == Step::kList) {
      call_ = runtime_->List([this](const absl::StatusOr<std::set<std::string>>& keys) {
        keys.ok() ? OnList(*keys) : Fail(keys.status());
      });
    } else if (step.kind == Step::kInspect) {
      call_ = runtime_->Inspect(step.key,
                                std::bind_front(&ContainerTracker::OnInspected, this, step.key));
    } else if (step.kind == Step::kEndOfScan) {
      EndScan();
    } else if (const auto forgotten = containers_.extract(step.key)) {
      changed_ |= forgotten.mapped() != nullptr;
      changed_ |= unreadable_.erase(step.key) > 0;
    }
  }
  // Once for a whole scan, which keeps its cost linear.
  if (!scanning_ && std::exchange(changed_, false)) on_change_();
}

void ContainerTracker::OnList(const std::set<std::string>& keys) {
  call_.reset();
  scanning_ = true;
  steps_.push_front({Step::kEndOfScan});
  for (const auto& [key, container] : containers_) {
    if (!keys.contains(key)) steps_.push_front({Step::kForget, key});
  }
  for (const std::string& key : keys) {
    if (!containers_.contains(key)) steps_.push_front({Step::kInspect, key});
  }
  Work();
}

void ContainerTracker::OnInspected(const std::string& key,
                                   absl::StatusOr<std::optional<Container>> container) {
  if (container.ok()) {
    const bool matters = container->has_value() && (*container)->MayReachChips();
    changed_ |= matters;
    containers_[key] = matters ? std::make_unique<Container>(**std::move(container)) : nullptr;
    changed_ |= unreadable_.erase(key) > 0;
  } else if (absl::IsDataLoss(container.status())) {
    // One container that cannot be read must not hide the others.
    unreadable_[key] = WithContext("container " + key, container.status());
    log::Warning("cannot read all of {}: {}", name_, unreadable_[key]);
    changed_ = true;
    containers_[key] = nullptr;
  } else if (!absl::IsNotFound(container.status())) {
    Fail(container.status());
    return;
  }
  call_.reset();
  Work();
}

void ContainerTracker::EndScan() {
  if (!scanned_ || !status_.ok()) {
    log::Info("watching {}, which runs {} containers", name_, containers_.size());
    changed_ = true;
  }
  scanning_ = false;
  scanned_ = true;
  status_ = absl::OkStatus();
  backoff_.Reset();
  timer_ = loop_.After(subscription_ ? std::exchange(scan_pause_, kResyncPeriod) : kPollPeriod,
                       [this] { Add({Step::kList}); });
}

void ContainerTracker::Fail(const absl::Status& status) {
  const bool news = std::exchange(status_, status).ok();
  subscription_.reset();
  call_.reset();
  steps_.clear();
  scanning_ = false;
  timer_ = loop_.After(backoff_.Next(), [this] { Connect(); });
  if (!news) return;
  log::Warning("cannot watch {}, and will keep trying: {}", name_, status_);
  on_change_();
}

}  // namespace npud::duplicates
