// Puts items into the stream, straight from a commit or out of the outbox, and keeps the ledger's link.
//
// One append is in flight at a time, and its position is saved first. So after a time-out or a kill, the stream's last
// position tells whether it landed, and one that is still on its way loses to the next or makes that one try again.
//
// In synchronous mode the caller holds Ledger::Lock::commit, and otherwise Ledger::Lock::drain.
#pragma once

#include "client/sqlite/claim.hpp"
#include "client/sqlite/outbox.hpp"

namespace sherd::sqlite {

class Sender {
 public:
  Sender(const Settings& settings, Generations& generations, Ledger& ledger, Outbox& outbox)
      : settings_(settings), generations_(generations), ledger_(ledger), outbox_(outbox) {}

  /// Claims the stream if the session began without a quorum, and sends what an asynchronous one left.
  void prepare_for_commit();
  /// Returns once the cluster has committed it.
  void send(ItemKind kind, ByteView bytes);
  /// Sends the outbox's next items.
  void drain_some();

 private:
  void claim_late(bool may_found);
  void learn_outcome();
  /// False if an earlier append has landed in their place.
  bool append(std::span<const ByteView> records, std::optional<uint64_t> outbox_end);
  /// Changes `link`, for the caller to save.
  void deliver(ItemKind kind, ByteView bytes, Link& link);
  [[noreturn]] void halt_as_fenced();

  const Settings& settings_;
  Generations& generations_;
  Ledger& ledger_;
  Outbox& outbox_;
};

}  // namespace sherd::sqlite
