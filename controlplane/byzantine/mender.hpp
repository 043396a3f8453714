// Recovers the verifiable shares that a node lacks, a few at a time, while all else goes on. A key is asked for by
// VSSR, in one round. Integers have no masks, and a dealer may have spoiled a key's, so what is left is recovered by
// blinding.
//
// Nothing is taken that does not verify against the agreed commitment, so a liar can only waste a try.
#pragma once

#include "protocol/byzantine/replica.hpp"

namespace sherd::byzantine {

inline const verifiable::Vss& vss_for(const Council& council, Use use) {
  return use == Use::key ? council.keys().vss() : council.pedersen();
}

class Mender {
 public:
  Mender(Surroundings& around, Replica& replica, Randomness& randomness);

  void take(NodeId from, const Help& help);
  void take(NodeId from, const BlindedHelp& help);
  bool poll();
  Instant deadline() const { return try_ || !replica_.state().lacking().empty() ? act_at_ : never; }

  uint64_t recovered() const { return recovered_; }
  uint64_t blinded() const { return blinded_; }

 private:
  struct Item {
    Wanted wanted;
    std::vector<verifiable::From<verifiable::Contribution>> contributions;
    std::vector<verifiable::From<verifiable::Blinded>> sums;
    bool has_news = false;
  };
  struct Try {
    std::vector<Item> items;
    bool blinds = false;
    uint64_t ticket = 0;
    NodeSet awaited;
  };

  void begin();
  void ask_for_help();
  void ask_for_blinds();
  void choose_blinders();
  bool work_out_one();
  void end();
  bool expects(NodeId from, uint64_t ticket, size_t count, bool blinds);
  /// Null once it is no longer lacking.
  const Sharing* lacking(const Item& item) const;

  Surroundings& around_;
  Replica& replica_;
  Randomness& randomness_;
  std::optional<Try> try_;
  Instant act_at_{};
  Duration patience_;
  /// Drawn at start, so that no answer to an earlier process is taken for a lie.
  uint64_t tickets_;
  SharingId last_tried_;
  /// Later ones are so new that their shares may still come from the dealer.
  SharingId ripe_;
  std::vector<NodeId> blinders_;
  uint64_t recovered_ = 0;
  uint64_t blinded_ = 0;
};

}  // namespace sherd::byzantine
