// For tests: the model with a driver that answers at once, a plugin that echoes every token, a disk
// that never fails, and a clock that the test turns.
#pragma once

#include <gmock/gmock.h>

#include "common/family.h"
#include "services/monitor/core/model.h"

namespace npud::monitor {

inline constexpr Code kFatal = 0x80E3A201;          // SeparateNPU
inline constexpr Code kNeedsReset = 0x80C98001;     // RestartNPU
inline constexpr Code kTwiceIsolates = 0x80C98000;  // RestartRequest

class TestRig : public testing::Test {
 protected:
  struct FakeChip {
    std::set<Code> codes;
    std::optional<size_t> processes = 0;
    bool booting = false;
    std::string failure;
  };

  // Logic IDs equal physical IDs, and each card has `per_card` chips.
  void Start(api::Family family = api::FAMILY_910B, int count = 8, int per_card = 1,
             const std::string& product = "") {
    board_.set_family(family);
    for (int id = 0; id < count; ++id) {
      api::Chip& chip = chips_.emplace_back();
      chip.set_physical_id(id);
      chip.set_logic_id(id);
      chip.set_card_id(id / per_card);
      chip.set_device_id(id % per_card);
      chip.set_product(product);
      if (family == api::FAMILY_A3) chip.set_brother_card_id(lone_cards_ ? -1 : (id / 2 + 4) % 8);
    }
    options_.make_token = [this] { return "t" + std::to_string(++tokens_); };
    Boot({});
  }

  // A new process, which has what the last one saved.
  void Restart() { Boot(saved_); }

  void Boot(const state::Node& saved) {
    model_.emplace(options_, saved, now_);
    model_->OnPolicyTexts(now_, files_, config_map_ ? &*config_map_ : nullptr);
    if (recorded_) model_->AdoptIsolation(now_, *recorded_);
    model_->OnChipsListed(chips_);
    for (const api::Chip& chip : chips_) {
      if (!chip.die_id().empty()) model_->OnDieId(chip.physical_id(), chip.die_id());
      model_->OnDescribed(board_, chip);
    }
    Settle();
  }

  void Poll(int id) {
    const FakeChip& fake = driver_[id];
    Reading reading{.ticket = model_->DrawTicket(),
                    .failure = fake.failure,
                    .dropped = fake.booting,
                    .health = fake.codes.empty() ? 0U : 2U,
                    .codes = {fake.codes.begin(), fake.codes.end()}};
    if (model_->WantsCloseLook(id)) reading.close_look = {fake.processes, !fake.booting, "process 7"};
    model_->OnReading(now_, id, reading);
  }

  // Decides and carries out orders until nothing more happens.
  void Settle() {
    for (bool busy = true; busy;) {
      const Orders orders = model_->Decide(now_, plugin_live_ ? &holdings_ : nullptr, &cluster_);
      calls_.insert(calls_.end(), orders.calls.begin(), orders.calls.end());
      busy = !orders.polls.empty();
      if (disk_works_) {
        saved_ = model_->state();
        busy |= model_->OnSaved(model_->ticket());
      }
      const std::string before = holdings_.SerializeAsString();
      holdings_.clear_reset_tokens();
      for (const state::Reset& reset : model_->state().resets()) {
        if (plugin_echoes_) holdings_.add_reset_tokens(reset.token());
      }
      busy |= holdings_.SerializeAsString() != before;
      for (const int id : orders.polls) Poll(id);
    }
  }

  // Wakes the model when it asks to be, and polls at the end.
  void Pass(Duration time) {
    const Millis end = now_.steady + time.count();
    while (now_.steady < end) {
      const Millis step = std::min(model_->next_deadline(), end) - now_.steady;
      now_ = {now_.steady + step, now_.unix_ms + step};
      Settle();
    }
    PollAll();
  }

  void PollAll() {
    for (const api::Chip& chip : chips_) Poll(chip.physical_id());
    Settle();
  }

  void Send(int id, Code code, api::FaultEvent::Assertion assertion, unsigned severity = 2) {
    model_->OnEvent(now_, {id, code, assertion, severity});
    Settle();
  }

  void Raise(int id, Code code, unsigned severity = 2) {
    driver_[id].codes.insert(code);
    Send(id, code, api::FaultEvent::OCCURRED, severity);
  }

  void Clear(int id, Code code) {
    driver_[id].codes.erase(code);
    Send(id, code, api::FaultEvent::RECOVERED);
  }

  void Flash(int id, Code code, Duration length = 1s) {
    Raise(id, code);
    Pass(length);
    Clear(id, code);
  }

  void SetFile(const std::string& name, const std::string& text) {
    files_.insert_or_assign(name, text);
    if (!model_) return;
    model_->OnPolicyTexts(now_, files_, config_map_ ? &*config_map_ : nullptr);
    Settle();
  }

  void Release(int id, api::ReleaseRequest::Scope scope = api::ReleaseRequest::EVERYTHING) {
    api::ReleaseRequest request;
    request.set_chip(id);
    request.set_scope(scope);
    ASSERT_TRUE(model_->Release(now_, request).ok());
    Settle();
  }

  void Hold(std::initializer_list<int> ids, const std::string& pod_uid = "u") {
    api::Holding& holding = *holdings_.add_holdings();
    holding.set_pod_uid(pod_uid);
    for (const int id : ids) holding.add_devices()->set_chip(id);
    Settle();
  }

  api::Chip chip(int id) const { return model_->View().chips(id); }
  api::Level level(int id) const { return chip(id).level(); }

  Options options_;
  Now now_{1'000'000, 1'767'225'600'000};
  api::Board board_;
  std::vector<api::Chip> chips_;
  bool lone_cards_ = false;
  std::map<int, FakeChip> driver_;
  PolicyTexts files_;
  std::optional<api::FaultConfig> config_map_ = api::FaultConfig();
  std::optional<api::RecordedIsolation> recorded_ = api::RecordedIsolation();
  api::Holdings holdings_;
  api::Cluster cluster_;
  bool plugin_live_ = true;
  bool plugin_echoes_ = true;
  bool disk_works_ = true;
  int tokens_ = 0;
  std::vector<ResetCall> calls_;
  state::Node saved_;
  std::optional<Model> model_;
};

}  // namespace npud::monitor
