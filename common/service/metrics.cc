#include "common/service/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace npud {

struct Metrics::Families {
  template <typename Kind>
  using ByName = std::map<std::string_view, prometheus::Family<Kind>*>;

  // Registers a family at its first use.
  template <typename Kind>
  prometheus::Family<Kind>& Find(ByName<Kind>& known, auto build, const auto& metric) {
    auto& family = known[metric.name];
    if (!family) family = &build().Name(metric.name).Help(metric.help).Register(registry);
    return *family;
  }

  prometheus::Registry registry;
  ByName<prometheus::Counter> counters;
  ByName<prometheus::Gauge> gauges;
  ByName<prometheus::Histogram> histograms;
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}
Metrics::~Metrics() = default;

void Metrics::Add(const Counter& counter, const Labels& labels, double amount) {
  families_->Find(families_->counters, prometheus::BuildCounter, counter)
      .Add(labels)
      .Increment(amount);
}

void Metrics::Set(const Gauge& gauge, const Labels& labels, double value) {
  families_->Find(families_->gauges, prometheus::BuildGauge, gauge).Add(labels).Set(value);
}

void Metrics::Observe(const Histogram& histogram, const Labels& labels, double seconds) {
  static const prometheus::Histogram::BucketBoundaries buckets = {
      0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.1, 1, 3, 10};
  families_->Find(families_->histograms, prometheus::BuildHistogram, histogram)
      .Add(labels, buckets)
      .Observe(seconds);
}

std::string Metrics::Text() const {
  return prometheus::TextSerializer().Serialize(families_->registry.Collect());
}

}  // namespace npud
