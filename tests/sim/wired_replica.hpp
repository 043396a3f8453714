// A replica of a Byzantine store whose disk is instant, and whose messages go into a queue that a test delivers.
#pragma once

#include <deque>

#include "protocol/byzantine/replica.hpp"

namespace sherd::sim {

struct Letter {
  NodeId from;
  NodeSet to;
  byzantine::Consensus message;
};

struct WiredReplica final : byzantine::Post {
  /// It starts with a link to every peer.
  WiredReplica(const byzantine::Council& council, const byzantine::Secrets& secrets, NodeId self, Tuning given,
               std::deque<Letter>& mail)
      : tuning(given), around(council, secrets, self, tuning, *this, journal), outbox(mail) {
    around.now += 1s;
    replica.start();
    for (const NodeId peer : council.everyone() - NodeSet{self}) replica.on_link(peer, true);
  }

  void send(NodeSet peers, const byzantine::PeerMessage& message) override {
    outbox.push_back({around.self, peers, std::get<byzantine::Consensus>(message)});
  }
  size_t backlog(NodeId) const override { return 0; }
  bool attends(const byzantine::SessionKey&) const override { return true; }
  void conclude(const byzantine::SessionKey&, byzantine::Outcome outcome) override { latest = std::move(outcome); }

  void settle() {
    do {
      journal.durable = journal.written;
    } while (replica.settle() || journal.durable != journal.written);
  }

  void take(const byzantine::Client& client, const byzantine::Deal& deal) {
    byzantine::Replica::Receipt receipt = replica.on_deal(client, deal);
    size_t budget = SIZE_MAX;
    if (receipt.inspection && receipt.inspection->advance(budget) == byzantine::Inspection::Finding::sound)
      replica.store(receipt.inspection->take());
  }

  /// Of the state that it would start with.
  byzantine::Digest digest_from_journal() {
    byzantine::Replay replay;
    for (Reader notes(journal.notes.view()); notes.remaining() != 0;) replay.take(notes.read<byzantine::Note>());
    return byzantine::Replica(around, std::move(replay)).state().now().digest();
  }

  const Tuning tuning;
  Journal journal;
  byzantine::Surroundings around;
  byzantine::Replica replica{around, {}};
  std::deque<Letter>& outbox;
  /// What it has last told any dealer.
  byzantine::Outcome latest;
};

}  // namespace sherd::sim
