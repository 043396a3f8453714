// What the partitioned log adds up to. All but the shares is decided by the entries alone, so it is the same on every
// node, and applying never waits for a share or for a peer.
#pragma once

#include <map>

#include "protocol/partition/catalog.hpp"
#include "protocol/partition/entry.hpp"

namespace sherd::partition {

struct Settled {
  uint64_t sequence = 0;
  uint32_t count = 0;
  /// Four results to a byte.
  std::vector<uint8_t> packed;

  static Settled of(uint64_t sequence, const std::vector<Result>& results);
  std::vector<Result> results() const;
  static auto fields(auto& self) { return std::tie(self.sequence, self.count, self.packed); }
};

struct SessionState {
  SessionKey key;
  uint64_t last = 0;
  /// Those that the dealer may not have heard of.
  std::vector<Settled> settled;
  static auto fields(auto& self) { return std::tie(self.key, self.last, self.settled); }
};

struct Evaluation {
  Id id{};
  Origin origin;
  Docket docket;
  std::vector<std::vector<Element>> opened;
  static auto fields(auto& self) { return std::tie(self.id, self.origin, self.docket, self.opened); }
};

struct Stopped {
  SeedId move;
  Slot slot;
  static auto fields(auto& self) { return std::tie(self.move, self.slot); }
};

/// All but the records.
struct Core {
  Slot applied;
  /// The highest ballot whose barrier is applied.
  Ballot reign;
  uint64_t memory_limit = 0;
  Version latest{1};
  /// The version of every key that has no record.
  Version of_absence{1};
  Slot horizon;
  uint64_t fold_generation = 0;
  /// In the order of their keys.
  std::vector<SessionState> sessions;
  std::vector<Evaluation> evaluations;
  std::optional<Stopped> stopped;
  std::optional<Era> successor;

  static auto fields(auto& self) {
    return std::tie(self.applied, self.reign, self.memory_limit, self.latest, self.of_absence, self.horizon,
                    self.fold_generation, self.sessions, self.evaluations, self.stopped, self.successor);
  }
};

struct Deposited : Deposit {
  /// The journal's mark for it, which is also its order of arrival. Zero if it was on disk at start.
  uint64_t mark = 0;
};
using Deposits = std::map<Id, Deposited>;

class State {
 public:
  State() = default;
  State(Core core, Catalog catalog);

  /// The next slot. Gives the dealings that now have their outcomes.
  std::vector<Origin> apply(const Entry& entry, const Deposits& deposits);

  /// Whether a deposit can never again take effect, here or at any later slot.
  bool is_spent(const Origin& origin) const;
  /// Whether the session's next dealing would be void for now. It can be proposed again later.
  bool defers(TenantId tenant, const Docket& docket) const;
  const SessionState* session(const SessionKey& key) const;
  Version version_of(const Key& key) const;

  const Core& core() const { return core_; }
  const Catalog& catalog() const { return catalog_; }
  /// For cursors, and for shares that come late.
  Catalog& catalog() { return catalog_; }

 private:
  /// Where one step's shares lie in its dealing.
  struct Parts {
    Id dealing{};
    const Deposit* deposit = nullptr;
    uint32_t body_offset = 0;
    uint32_t element_offset = 0;
  };

  void deal(const Id& id, TenantId tenant, Docket docket, const Deposits& deposits);
  Result judge(TenantId tenant, std::span<const Step> steps, bool evaluates) const;
  void write(const Key& key, const Step& step, const Parts& parts, const Term& term);
  void settle(const Origin& origin, const std::vector<Result>& results);
  void finish(const Id& id, const Id& evaluation, const Deposits& deposits);
  void end_evaluation(const Id& id, Result result);
  void fold(const Id& id, const Fold& fold, const Deposits& deposits);
  void sweep(const Sweep& sweep);

  Core core_;
  Catalog catalog_;
  std::set<Key> locked_;
  std::vector<Origin> concluded_;
};

}  // namespace sherd::partition
