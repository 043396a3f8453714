// What one tenant's clients ask, and whether the replies fit any one order. Both tenants use the same keys.
#pragma once

#include <functional>
#include <set>

#include "tests/simulator/dealt/setting.hpp"
#include "tests/simulator/history.hpp"

namespace sherd::sim::dealt {

/// As take_reply gives it, where a negative number also starts with a dash.
inline bool is_error(std::string_view reply) { return reply.size() > 1 && reply[0] == '-' && reply[1] >= 'A'; }

/// Commands that are sent together, and what to make of their replies.
struct Script {
  using Replies = std::span<const std::string>;

  std::vector<std::vector<std::string>> commands;
  /// The call has only its times.
  std::function<void(Replies, Call)> judge;
};

class Books {
 public:
  Books(char tenant, const Setting& setting, SeededRandomness& random, Record& record)
      : tenant_(tenant), setting_(setting), random_(random), record_(record), registers_(setting.registers) {}

  Script draw();
  /// It needs no read first, unless it is veiled.
  Script plain_write() { return set(random_.below(registers_.size()), ""); }
  /// Reads every key, and writes one.
  Script survey();
  void check() const;

 private:
  using Calls = std::vector<Call>;
  enum class Fate { done, maybe, never };

  Fate fate_of(const std::string& reply, bool writes);
  void note_write(Calls& calls, const std::string& reply, Call call, uint64_t value);
  std::string text_for(uint64_t value) const;
  uint64_t value_in(const std::string& text);
  int64_t integer_in(const std::string& text);

  Script set(size_t index, const std::string& condition);
  Script get(size_t index);
  Script watched_swap(size_t index);
  Script set_pair();
  Script get_pair();
  Script halve_pair();
  Script turn_lock(bool takes);
  Script increment();
  Script set_number();
  Script get_number(Calls& calls, const std::string& verb, const std::string& name);
  Script add(size_t times);
  Script transfer();
  Script overdraw();
  Script count_money();
  Script draw_random();
  Script draw_integers();

  char tenant_;
  const Setting& setting_;
  SeededRandomness& random_;
  Record& record_;
  uint64_t values_ = 0;

  std::vector<Calls> registers_;
  /// Two keys that change together. With an odd value, the first of them is absent.
  Calls pair_;
  /// The SET NX and the DEL of one key that had an effect, or may have.
  Calls takes_;
  Calls releases_;
  Calls counter_;
  Calls number_;
  /// Of an integer that each INT.ADD and each transfer adds one to, without seeing it.
  Calls sum_;
  std::set<std::string> drawn_;
};

}  // namespace sherd::sim::dealt
