#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "common/base/json.h"
#include "common/npu/availability.h"
#include "common/npu/devices.h"
#include "protos/monitor/explanation.rpc.h"
#include "services/cli/commands/commands.h"
#include "services/cli/commands/node_view.h"
#include "services/cli/commands/output.h"

namespace npud::cli {
namespace {

using Point = api::Explanation::Point;

struct ExplainedSubject {
  std::string subject;
  // Empty for a code.
  std::string state;
  api::Explanation explanation;
};

// A physical ID has at most three digits, and a chip's name has a hyphen.
bool LooksLikeCode(std::string_view word) {
  return word.starts_with('[') || (word.size() > 3 && word.find('-') == std::string_view::npos);
}

// What only the plugin knows.
void AddHoldings(const api::Holdings& holdings, int chip, api::Explanation& explanation) {
  for (const api::Withheld& withheld : holdings.withheld()) {
    if (withheld.chip() != chip) continue;
    Point& point = *explanation.add_points();
    point.set_what("it goes to no new pod");
    point.add_why(withheld.reason());
  }
  for (const api::Holding& holding : holdings.holdings()) {
    if (!Holds(holding, chip)) continue;
    Point& point = *explanation.add_points();
    point.set_what("it is held by " + DescribeHolder(holding));
    point.set_since_ms(holding.granted_ms());
  }
}

absl::StatusOr<ExplainedSubject> FetchExplanation(const std::string& word,
                                                  const Settings& settings) {
  ASSIGN_OR_RETURN(const NodeView node, FetchNodeView(settings));
  ExplainedSubject explained{word};
  api::Question question;
  if (LooksLikeCode(word)) {
    question.set_code(word);
  } else {
    ASSIGN_OR_RETURN(const api::Chip* chip, ChipNamed(word, node, settings));
    question.set_chip(chip->physical_id());
    explained.subject = ChipName(node.hardware.board().family(), chip->physical_id());
    explained.state = node.holdings ? StateName(Assess(*chip, *node.holdings).state) : "unknown";
  }
  ASSIGN_OR_RETURN(explained.explanation,
                   CallService(settings, "monitor", api::Explainer::kExplain, question));
  if (question.has_chip() && node.holdings)
    AddHoldings(*node.holdings, question.chip(), explained.explanation);
  return explained;
}

std::string AsText(const ExplainedSubject& explained) {
  std::vector<std::string> lines;
  if (!explained.state.empty()) lines.push_back(explained.subject + " is " + explained.state);
  for (const Point& point : explained.explanation.points()) {
    if (!lines.empty()) lines.emplace_back();
    lines.push_back(point.what() + (point.level().empty() ? "" : ": " + point.level()));
    if (point.since_ms() != 0) {
      lines.push_back(fmt::format("  began:     {} ({} ago)", Timestamp(point.since_ms()),
                                  Age(point.since_ms())));
    }
    for (const std::string& why : point.why()) lines.push_back("  why:       " + why);
    if (!point.way_back().empty()) lines.push_back("  way back:  " + point.way_back());
  }
  if (!explained.explanation.history().empty()) lines.insert(lines.end(), {"", "history:"});
  for (const auto& happening : explained.explanation.history()) {
    lines.push_back(fmt::format("  {}  {}", Timestamp(happening.time_ms()), happening.what()));
  }
  std::string text;
  for (std::string& line : lines) {
    std::ranges::replace_if(line, absl::ascii_iscntrl, ' ');  // it may quote an operator or a pod
    text += line + "\n";
  }
  return text;
}

std::string AsJson(const ExplainedSubject& explained) {
  JsonArray points;
  for (const Point& point : explained.explanation.points()) {
    points.push_back(JsonObject{{"what", point.what()},
                                {"level", point.level()},
                                {"since", point.since_ms() == 0 ? "" : Timestamp(point.since_ms())},
                                {"why", JsonArray(point.why().begin(), point.why().end())},
                                {"wayBack", point.way_back()}});
  }
  JsonArray history;
  for (const auto& happening : explained.explanation.history()) {
    history.push_back(
        JsonObject{{"time", Timestamp(happening.time_ms())}, {"what", happening.what()}});
  }
  return ToJson(JsonObject{{"subject", explained.subject},
                           {"state", explained.state},
                           {"points", points},
                           {"history", history}}) +
         "\n";
}

}  // namespace

ExitCode Explain(const Arguments& arguments, const Settings& settings) {
  const absl::StatusOr<ExplainedSubject> explained =
      FetchExplanation(arguments.operands[0], settings);
  if (!explained.ok()) return Fail(explained.status());
  fmt::print("{}", (arguments.json ? AsJson : AsText)(*explained));
  return kSuccess;
}

}  // namespace npud::cli
