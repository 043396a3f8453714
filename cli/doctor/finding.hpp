// The result of one check. A warning or a failure cannot be made without the command that fixes it.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/assert.hpp"

namespace sherd::cli::doctor {

enum class Verdict {
  ok,
  /// Worth knowing, and no fault in what was asked about.
  note,
  /// It does not apply, or cannot be checked from here.
  skipped,
  /// The node would run, but more slowly or at a risk.
  warning,
  /// The node would not start, or could not do its work.
  failed,
};

struct Finding {
  std::string check;
  Verdict verdict = Verdict::ok;
  std::string detail;
  /// A line for a shell. Capitals stand for what only the operator knows.
  std::string fix;
};

using Findings = std::vector<Finding>;

/// Adds findings under one check's name.
class Check {
 public:
  Check(Findings& findings, std::string name) : findings_(findings), name_(std::move(name)) {}

  void ok(std::string detail) const { add(Verdict::ok, std::move(detail), {}); }
  void note(std::string detail, std::string fix = {}) const { add(Verdict::note, std::move(detail), std::move(fix)); }
  void skip(std::string detail) const { add(Verdict::skipped, std::move(detail), {}); }
  void warn(std::string detail, std::string fix) const { add(Verdict::warning, std::move(detail), std::move(fix)); }
  void fail(std::string detail, std::string fix) const { add(Verdict::failed, std::move(detail), std::move(fix)); }

  void add(Verdict verdict, std::string detail, std::string fix) const {
    SHERD_ASSERT(verdict < Verdict::warning || !fix.empty());
    findings_.push_back({name_, verdict, std::move(detail), std::move(fix)});
  }

 private:
  Findings& findings_;
  std::string name_;
};

}  // namespace sherd::cli::doctor
