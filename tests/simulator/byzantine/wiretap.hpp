// Reads every message as it is first sent, on a stream or to a ferry, delivered or not, and hands it to whoever is to
// know of it.
#pragma once

#include "tests/simulator/byzantine/cabal.hpp"
#include "tests/simulator/byzantine/leaks.hpp"
#include "tests/simulator/byzantine/minutes.hpp"

namespace sherd::byzantine::simulated {

/// A moment at which a fault is likely to do harm. Those from `view_change` on are rare.
enum class Cue : uint8_t {
  deal,
  attestation,
  proposal,
  prepare,
  commit,
  checkpoint,
  view_change,
  new_view,
  coin,
  transfer,
  help
};

class Wiretap {
 public:
  Wiretap(Fleet& fleet, Minutes& minutes, Leaks& leaks, Cabal& cabal)
      : fleet_(fleet), minutes_(minutes), leaks_(leaks), cabal_(cabal) {}

  std::function<void(ByteView)> make_tap(HostId from, HostId to);
  void note(HostId from, HostId to, Bytes message) { frames_.push_back({from, to, std::move(message)}); }
  /// After each poll, once what that changed has been looked at.
  void read_frames();
  /// Whether it is the one that a running dealer last named.
  bool is_live(const Session& session) const;

  /// It must only take note.
  std::function<void(Cue, HostId sender)> on_cue;

 private:
  struct Frame {
    HostId from = 0;
    HostId to = 0;
    Bytes message;
  };

  void from_client(const Frame& frame);
  void to_client(const Frame& frame);
  void between_nodes(const Frame& frame, bool repeated);
  void narrate(const Frame& frame, const PeerMessage& message) const;

  Fleet& fleet_;
  Minutes& minutes_;
  Leaks& leaks_;
  Cabal& cabal_;
  std::vector<Frame> frames_;
  std::map<HostId, Session> sessions_;
  /// Those that have been dealt bare, and not yet again.
  std::set<std::pair<Session, uint64_t>> bare_;
  std::set<std::pair<Session, uint64_t>> redealt_;
};

}  // namespace sherd::byzantine::simulated
