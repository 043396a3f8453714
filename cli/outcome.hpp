// What a command has to say when it ends: words for people, and the same as facts for `--json`.
#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace sherd::cli {

enum ExitCode : int { success = 0, failure = 1, bad_usage = 2, no_leader = 3, timed_out = 4 };

struct TimedOut : Error {
  using Error::Error;
};

struct NoLeader : Error {
  using Error::Error;
};

struct Fact;
using Facts = std::vector<std::pair<std::string, Fact>>;

/// A JSON value, without the cost of including a JSON library.
struct Fact {
  // NOLINTBEGIN(*-explicit-*): facts are written as literals
  Fact() = default;
  Fact(bool flag) : value(flag) {}
  Fact(std::unsigned_integral auto number) : value(uint64_t{number}) {}
  Fact(const char* text) : value(std::string(text)) {}
  Fact(std::string text) : value(std::move(text)) {}
  Fact(std::vector<Fact> list) : value(std::move(list)) {}
  Fact(const std::vector<std::string>& list) : value(std::vector<Fact>(list.begin(), list.end())) {}
  Fact(Facts members) : value(std::move(members)) {}
  // NOLINTEND(*-explicit-*)

  std::variant<std::nullptr_t, bool, uint64_t, std::string, std::vector<Fact>, Facts> value;
};

struct Outcome {
  std::string text;
  Facts facts;
};

/// On one line.
std::string format_json(const Facts& facts);

/// Does the work and prints its outcome. With `json`, an error is printed too before it goes on its way.
ExitCode present(bool json, const std::function<Outcome()>& work);

/// For a command that waits on nothing but this host: ends the process after that long, with `timed_out`.
void give_up_after(std::optional<Duration> timeout, bool json);

}  // namespace sherd::cli
