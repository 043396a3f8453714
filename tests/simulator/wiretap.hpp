// Reads every datagram and control message as it is sent, lost or not. It checks what untrusted nodes are shown, and
// passes on what the ledger, the auditor and the nemesis need to know.
#pragma once

#include "tests/simulator/auditor.hpp"

namespace sherd::sim {

/// A moment at which a fault is likely to do harm.
enum class Cue : uint8_t {
  campaign,
  elected,
  proposal,
  piece,
  manifest,
  fetch,
  repair,
  offer,
  stop,
  activate,
  tidings
};

class Wiretap {
 public:
  Wiretap(Fleet& fleet, Ledgers& ledgers, Auditor& auditor) : fleet_(fleet), ledgers_(ledgers), auditor_(auditor) {}

  void on_datagram(HostId from, HostId to, const ClearHeader& header, ByteView datagram);
  std::function<void(ByteView)> make_tap(HostId from, HostId to);

  /// It runs underneath the sender's poll, so it must only take note.
  std::function<void(Cue, Machine& sender)> on_cue;

 private:
  /// A link sends its fragments for the first time in order.
  struct Assembly {
    uint32_t link_id = 0;
    uint64_t next = 0;
    Buffer message;
  };

  Ledger& ledger_of(const Machine& sender) { return ledgers_.of(*sender.host.charter()); }
  void check_for_plaintext(const Machine& receiver, ByteView bytes);
  void on_signal(Machine& sender, const Signal& signal);
  void on_message(Machine& sender, const Machine& receiver, MessageKind kind, const Bytes& message);
  void on_proposal(Machine& sender, const Proposal& proposal);
  void on_errand(Machine& sender, const Machine& receiver, const ControlMessage& message);
  void on_control(Machine& sender, const Machine& receiver, const ControlMessage& message);

  Fleet& fleet_;
  Ledgers& ledgers_;
  Auditor& auditor_;
  std::map<std::pair<HostId, HostId>, Assembly> assemblies_;
  std::map<std::pair<HostId, SeedId>, Charter> offered_;
  std::pair<Epoch, Ballot> last_campaign_;
  std::pair<Epoch, Ballot> last_elected_;
  Epoch last_told_{1};
};

}  // namespace sherd::sim
