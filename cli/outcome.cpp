#include "cli/outcome.hpp"

#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "cli/console.hpp"

namespace sherd::cli {
namespace {

using Json = nlohmann::ordered_json;

// NOLINTNEXTLINE(misc-no-recursion): as deep as the command that wrote it
Json json_of(const Fact& fact) {
  if (const auto* list = std::get_if<std::vector<Fact>>(&fact.value)) {
    Json array = Json::array();
    for (const Fact& each : *list) array.push_back(json_of(each));
    return array;
  }
  if (const auto* members = std::get_if<Facts>(&fact.value)) {
    Json object = Json::object();
    for (const auto& [name, each] : *members) object[name] = json_of(each);
    return object;
  }
  if (const auto* text = std::get_if<std::string>(&fact.value)) return *text;
  if (const auto* number = std::get_if<uint64_t>(&fact.value)) return *number;
  if (const auto* flag = std::get_if<bool>(&fact.value)) return *flag;
  return nullptr;
}

void end_in_words(int) {
  constexpr std::string_view words = "sherd: not done within --timeout\n";
  std::ignore = write(STDERR_FILENO, words.data(), words.size());
  _exit(timed_out);
}

void end_in_json(int signal) {
  constexpr std::string_view json = "{\"error\":\"not done within --timeout\"}\n";
  std::ignore = write(STDOUT_FILENO, json.data(), json.size());
  end_in_words(signal);
}

}  // namespace

std::string format_json(const Facts& facts) {
  return json_of(facts).dump(-1, ' ', true, Json::error_handler_t::replace);
}

ExitCode present(bool json, const std::function<Outcome()>& work) {
  try {
    const Outcome outcome = work();
    say(json ? format_json(outcome.facts) : outcome.text);
    return success;
  } catch (const std::exception& error) {
    if (json) say(format_json({{"error", error.what()}}));
    throw;
  }
}

void give_up_after(std::optional<Duration> timeout, bool json) {
  if (!timeout) return;
  std::signal(SIGALRM, json ? end_in_json : end_in_words);
  const itimerval timer{.it_value = {.tv_sec = *timeout / 1s, .tv_usec = *timeout % 1s / 1us}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

}  // namespace sherd::cli
