// The first few orders of one conversation, which are carried out together, and what earlier tries have taught.
#pragma once

#include "client/dealer/agenda.hpp"
#include "client/dealer/tagger.hpp"

namespace sherd::dealer {

struct Run {
  static constexpr size_t most_orders = 1024;

  std::shared_ptr<Agenda> agenda;

  // What plan() decides.
  size_t length = 0;
  Nature nature = Nature::local;
  /// Those that it watches count too, and so does each repetition.
  size_t keys = 0;
  size_t dealt_bytes = 0;
  /// The watched keys', if it has an EXEC that they guard.
  std::vector<partition::Tag> watched;

  size_t longest = most_orders;
  /// Conflicts since it last got anywhere.
  unsigned losses = 0;
  Instant not_before{};
  /// It shares its transaction with no other run.
  bool alone = false;
  /// The nodes have found a key of the wrong type. Only its body can tell whether it stands for an absent one.
  bool looks_inside = false;

  Order& operator[](size_t index) const { return (*agenda)[index]; }
  Instant due(Duration deadline) const { return std::max((*this)[0].arrived, agenda->served_at) + deadline; }

  /// The first order is one that needs the nodes. Only errands can do without a tagger.
  void plan(Tagger* tagger);
  /// With repetitions.
  std::vector<partition::Tag> tags() const;
  void shorten() { longest = std::max<size_t>(length / 2, 1); }
  /// The nodes have served it.
  void succeed(Instant now);
};

}  // namespace sherd::dealer
