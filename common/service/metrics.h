// Prometheus metrics, for the loop's thread: prometheus-cpp behind an interface that is cheap to
// include.
//
//   constexpr Counter kAllocations{"npud_allocations_total", "Allocate calls answered."};
//   metrics.Add(kAllocations, {{"result", "granted"}});
//
// A series lives as long as its Metrics object, so labels must come from a bounded set. A name
// belongs to one service, because the supervisor joins their texts.
#pragma once

#include <map>
#include <memory>
#include <string>

namespace npud {

struct Counter {
  const char* name;
  const char* help;
};

struct Gauge {
  const char* name;
  const char* help;
};

// Of seconds, in buckets from 100 microseconds to 10 seconds.
struct Histogram {
  const char* name;
  const char* help;
};

class Metrics {
 public:
  using Labels = std::map<std::string, std::string>;

  Metrics();
  ~Metrics();

  void Add(const Counter& counter, const Labels& labels = {}, double amount = 1);
  void Set(const Gauge& gauge, const Labels& labels, double value);
  void Observe(const Histogram& histogram, const Labels& labels, double seconds);

  // In Prometheus's text format.
  std::string Text() const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace npud
