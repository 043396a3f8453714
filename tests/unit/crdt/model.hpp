// The five types in plaintext, by their definitions. A replica is the set of operations that it knows of, and each
// operation remembers which ones its replica knew of. Nothing is merged, and nothing is ever dropped.
#pragma once

#include <algorithm>
#include <bitset>
#include <set>

#include "protocol/crdt/dealer_messages.hpp"

namespace sherd::crdt::test {

class Model {
 public:
  using Known = std::bitset<256>;
  struct Operation {
    Verb verb = Verb::set;
    std::string value;
    uint64_t clock = 0;
    /// Added to the rights of `node`, and taken from those of `giver`, if there is one.
    int64_t amount = 0;
    size_t node = 0;
    std::optional<size_t> giver;
    Known past;
  };

  /// Says which number it has.
  size_t record(Operation operation, Known& known) {
    operation.past = known;
    for (const Operation* seen : among(known, Verb::set)) {
      if (operation.verb == Verb::set) operation.clock = std::max(operation.clock, seen->clock);
    }
    known.set(operations_.size());
    operations_.push_back(std::move(operation));
    return operations_.size() - 1;
  }

  /// The writes that no other write has seen.
  std::vector<std::string> siblings(const Known& known) const {
    std::multiset<std::string> values;
    for (const Operation* write : unseen_by(known, Verb::multi_set, Verb::multi_set)) values.insert(write->value);
    return {values.begin(), values.end()};
  }

  /// The same, but only those of the latest millisecond. Any of them may win.
  std::set<std::string> last_writes(const Known& known) const {
    return extremes(unseen_by(known, Verb::set, Verb::set), std::greater());
  }
  std::set<std::string> first_bounds(const Known& known) const {
    return extremes(among(known, Verb::create_bound), std::less());
  }

  /// Those with an addition that no removal has seen.
  std::vector<std::string> members(const Known& known) const {
    std::set<std::string> values;
    for (const Operation* add : unseen_by(known, Verb::add_member, Verb::remove_member)) values.insert(add->value);
    return {values.begin(), values.end()};
  }

  int64_t count(const Known& known) const {
    int64_t sum = 0;
    for (const Operation* increment : among(known, Verb::increment)) sum += increment->amount;
    return sum;
  }

  int64_t rights(const Known& known, size_t node) const {
    int64_t sum = 0;
    for (const Operation* gain : among(known, Verb::gain))
      sum += (gain->node == node ? gain->amount : 0) - (gain->giver == node ? gain->amount : 0);
    return sum;
  }

 private:
  using Operations = std::vector<const Operation*>;

  Operations among(const Known& known, Verb verb) const {
    Operations found;
    for (size_t index = 0; index < operations_.size(); ++index) {
      if (known[index] && operations_[index].verb == verb) found.push_back(&operations_[index]);
    }
    return found;
  }

  Operations unseen_by(const Known& known, Verb verb, Verb undoing) const {
    Operations found = among(known, verb);
    for (const Operation* later : among(known, undoing)) {
      std::erase_if(found, [&](const Operation* each) {
        return later->past[static_cast<size_t>(each - operations_.data())] &&
               (verb == undoing || later->value == each->value);
      });
    }
    return found;
  }

  static std::set<std::string> extremes(const Operations& operations, auto beats) {
    std::set<std::string> values;
    for (const Operation* each : operations) {
      if (std::ranges::none_of(operations, [&](const Operation* other) { return beats(other->clock, each->clock); }))
        values.insert(each->value);
    }
    return values;
  }

  std::vector<Operation> operations_;
};

}  // namespace sherd::crdt::test
