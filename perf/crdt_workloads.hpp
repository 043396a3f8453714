// What perf/crdt asks of a dealer. Each workload has a fixed population, so later windows cost what earlier ones do.
#pragma once

#include <functional>
#include <map>
#include <random>

#include "perf/loopback_client.hpp"

namespace sherd {

/// Commands that are sent together, and count as one.
struct Operation {
  std::string commands;
  size_t replies = 0;

  Operation& add(const std::vector<std::string>& words) {
    append_command(commands, words);
    ++replies;
    return *this;
  }
};

using Dice = std::mt19937_64;

struct Workload {
  size_t objects = 0;
  /// Gives one of them its first state.
  std::function<Operation(size_t object)> make;
  std::function<Operation(size_t object, Dice& dice)> use;
};

inline std::string named(std::string_view kind, size_t number) { return fmt::format("{}:{}", kind, number); }
inline std::string filled(size_t number, size_t bytes) { return fmt::format("{:.<{}}", number, bytes); }

inline Workload registers(const std::string& write, const std::string& read, size_t bytes) {
  const auto writing = [=](size_t object) {
    return Operation().add({write, named(named(write, bytes), object), filled(object, bytes)});
  };
  return {1000, writing, [=](size_t object, Dice& dice) {
            return dice() % 2 == 0 ? writing(object) : Operation().add({read, named(named(write, bytes), object)});
          }};
}

/// With these odds, 70% of the possible members are in a set at any time.
inline Workload sets(bool reads_all) {
  static constexpr size_t possible = 16;
  static constexpr size_t member_bytes = 32;
  const std::string kind = reads_all ? "listed" : "asked";
  const auto make = [=](size_t object) {
    std::vector<std::string> words{"CRDT.SADD", named(kind, object)};
    for (size_t member = 0; member < possible * 7 / 10; ++member) words.push_back(filled(member, member_bytes));
    return Operation().add(words);
  };
  return {1000, make, [=](size_t object, Dice& dice) {
            const size_t odds = dice() % 100;
            if (odds < 50 && reads_all) return Operation().add({"CRDT.SMEMBERS", named(kind, object)});
            const char* verb = odds < 50 ? "CRDT.SISMEMBER" : odds < 85 ? "CRDT.SADD" : "CRDT.SREM";
            return Operation().add({verb, named(kind, object), filled(dice() % possible, member_bytes)});
          }};
}

inline Workload counters(bool bounded) {
  const std::string kind = bounded ? "bounded" : "counter";
  const std::string increment = bounded ? "BOUND.INCRBY" : "CRDT.INCRBY";
  const auto make = [=](size_t object) {
    Operation operation;
    if (bounded) operation.add({"BOUND.CREATE", named(kind, object), "0"});
    return operation.add({increment, named(kind, object), "1000000000"});
  };
  return {100, make, [=](size_t object, Dice& dice) {
            const std::string name = named(kind, object);
            const size_t odds = dice() % 3;
            if (odds == 0) return Operation().add({"CRDT.COUNT", name});
            if (odds == 1) return Operation().add({increment, name, "1"});
            return bounded ? Operation().add({"BOUND.DECRBY", name, "1"}) : Operation().add({increment, name, "-1"});
          }};
}

/// A prescription, which is a register and a set of drugs, and the sets of those whom it concerns.
class Prescription {
 public:
  static constexpr size_t all = 5000;

  explicit Prescription(size_t number)
      : number_(number),
        name_(named("prescription", number)),
        patient_(named("patient", number % 2000)),
        staff_(named("staff", number % 1000)),
        pharmacy_(named("pharmacy", number % 300)) {}

  Operation make() const {
    Operation operation;
    for (const std::string& party : {patient_, staff_, pharmacy_})
      operation.add({"CRDT.SET", party, filled(number_, record_bytes)});
    return issue(operation);
  }

  Operation use(Dice& dice) const {
    Operation operation;
    auto odds = static_cast<int>(dice() % 100);
    const auto happens = [&](int percent) { return (odds -= percent) < 0; };
    if (happens(27)) return operation.add({"CRDT.SMEMBERS", pharmacy_ + ":open"});
    if (happens(27)) return operation.add({"CRDT.SMEMBERS", name_ + ":drugs"});
    if (happens(14)) return operation.add({"CRDT.SMEMBERS", staff_ + ":prescriptions"});
    if (happens(7)) return operation.add({"CRDT.SMEMBERS", pharmacy_ + ":processed"});
    if (happens(5)) return operation.add({"CRDT.GET", patient_}).add({"CRDT.SMEMBERS", patient_ + ":prescriptions"});
    if (happens(4)) return operation.add({"CRDT.GET", name_});
    if (happens(8)) {
      for (const std::string& party : {patient_, staff_, pharmacy_}) operation.add({"CRDT.GET", party});
      return issue(operation);
    }
    if (happens(4)) return operation.add({"CRDT.SADD", name_ + ":drugs", drug(dice() % 4)});
    return move(operation.add({"CRDT.SET", name_, filled(dice(), record_bytes)}), ":open", ":processed");
  }

 private:
  static constexpr size_t record_bytes = 100;

  std::string drug(size_t index) const { return named("medication", (number_ + index) % 500); }

  Operation& move(Operation& operation, const char* from, const char* to) const {
    return operation.add({"CRDT.SREM", pharmacy_ + from, name_}).add({"CRDT.SADD", pharmacy_ + to, name_});
  }

  Operation& issue(Operation& operation) const {
    operation.add({"CRDT.SET", name_, filled(number_, record_bytes)});
    operation.add({"CRDT.SADD", name_ + ":drugs", drug(0), drug(1)});
    for (const std::string& party : {patient_, staff_}) operation.add({"CRDT.SADD", party + ":prescriptions", name_});
    return move(operation, ":processed", ":open");
  }

  size_t number_;
  std::string name_;
  std::string patient_;
  std::string staff_;
  std::string pharmacy_;
};

inline std::map<std::string, Workload, std::less<>> crdt_workloads() {
  return {{"register", registers("CRDT.SET", "CRDT.GET", 2500)},
          {"small-register", registers("CRDT.SET", "CRDT.GET", 50)},
          {"multi-value", registers("CRDT.MVSET", "CRDT.MVGET", 2500)},
          {"set", sets(true)},
          {"membership", sets(false)},
          {"counter", counters(false)},
          {"bounded", counters(true)},
          {"prescriptions",
           {Prescription::all, [](size_t number) { return Prescription(number).make(); },
            [](size_t number, Dice& dice) { return Prescription(number).use(dice); }}}};
}

}  // namespace sherd
