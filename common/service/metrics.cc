#include "common/service/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace npud {

struct Metrics::Families {
  // Registering a name again returns the family that it already has.
  template <typename Builder, typename Description>
  auto& Find(Builder builder, const Description& metric) {
    return builder.Name(metric.name).Help(metric.help).Register(registry);
  }

  prometheus::Registry registry;
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}
Metrics::~Metrics() = default;

void Metrics::Add(const Counter& counter, const Labels& labels, double amount) {
  families_->Find(prometheus::BuildCounter(), counter).Add(labels).Increment(amount);
}

void Metrics::Set(const Gauge& gauge, const Labels& labels, double value) {
  families_->Find(prometheus::BuildGauge(), gauge).Add(labels).Set(value);
}

void Metrics::Observe(const Histogram& histogram, const Labels& labels, double seconds) {
  const prometheus::Histogram::BucketBoundaries buckets = {0.0001, 0.00025, 0.001, 0.0025, 0.01,
                                                           0.1,    1,       3,     10};
  families_->Find(prometheus::BuildHistogram(), histogram).Add(labels, buckets).Observe(seconds);
}

std::string Metrics::Text() const {
  return prometheus::TextSerializer().Serialize(families_->registry.Collect());
}

}  // namespace npud
