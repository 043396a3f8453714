// Which view a node is in, and how it gets to the next.
//
// A node that suspects the primary only wishes for the next view, and goes on voting, so one that is alone in that
// costs the others nothing. A wish that f + 1 share is a correct node's, and all take it up. With 2f + 1, the view is
// entered. So correct nodes enter a view together, and no f can make them leave one.
#pragma once

#include "protocol/byzantine/agreement.hpp"

namespace sherd::byzantine {

class Views {
 public:
  /// `restarted` is whether the journal had anything in it.
  Views(Surroundings& around, Ledger& ledger, Agreement& agreement, bool restarted);

  void start() { since_ = calm_since_ = around_.now; }

  View view() const { return agreement_.view(); }
  View wish() const { return wish_; }
  NodeId primary() const { return around_.council.primary_of(view()); }
  /// Whether it knows what the view begins with, and so takes proposals.
  bool begun() const { return begun_; }
  bool leads() const { return begun_ && primary() == around_.self && around_.journal.durable >= leads_after_; }
  /// The last slot that the view was left by those before it.
  Slot inherited() const { return inherited_; }
  /// When it was entered, or else begun.
  Instant since() const { return since_; }
  /// How long a primary is waited for. It doubles while views are short.
  Duration patience() const { return around_.tuning.election_timeout * (1 << impatient_views_); }

  void suspect() { wish_ = std::max(wish_, view() + 1); }
  void hear(NodeId from, const Pulse& pulse) { wishes_[from] = std::max(pulse.view, pulse.wish); }
  void take(NodeId from, ViewChange change);
  void take(NodeId from, const NewView& announcement);
  /// After any of those.
  void review();
  void repeat(NodeId peer, const Pulse& theirs) const;

 private:
  struct Change {
    ViewChange message;
    bool verified = false;
  };

  void enter(View view);
  void declare_change();
  void announce();
  void begin(const NewView& announcement);

  Surroundings& around_;
  Ledger& ledger_;
  Agreement& agreement_;
  View wish_;
  std::map<NodeId, View> wishes_;
  bool begun_ = false;
  /// As the primary, it has forgotten what it has proposed in this view, and must propose no more.
  bool resigned_ = false;
  uint64_t leads_after_ = 0;
  Slot inherited_;
  Instant since_;
  Instant calm_since_;
  unsigned impatient_views_ = 0;
  /// Each node's latest. Of the others', only those for views in which this node is the primary.
  std::map<NodeId, Change> changes_;
  std::optional<NewView> announcement_;
};

}  // namespace sherd::byzantine
