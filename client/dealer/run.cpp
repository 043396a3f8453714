#include "client/dealer/run.hpp"

#include <algorithm>

namespace sherd::dealer {
namespace {

constexpr size_t run_keys = 1024;
static_assert(run_keys <= limits::committed_integers, "a run of several orders must fit one dealing");
constexpr size_t run_bytes = 256 * KiB;
/// A stretch of reads, or of blind writes, that is worth a trip of its own.
constexpr size_t long_stretch = 16;

/// How the orders at the front of an agenda fall into stretches of one nature.
struct Outlook {
  Nature first = Nature::local;
  size_t first_length = 0;
  /// As many as could share a transaction, and the stretches among them.
  size_t length = 0;
  size_t stretches = 0;
};

/// Draws of one kind go together, and with nothing else. A decree goes alone.
bool may_follow(Nature first, Nature next) {
  if (next == Nature::local) return true;
  return is_errand(first) || is_errand(next) ? next == first && first != Nature::decree : true;
}

Outlook look_ahead(Agenda& agenda, size_t longest) {
  Outlook outlook;
  Nature current = Nature::local;
  bool watching = !agenda.watches.empty();
  bool met_watch = false;
  size_t keys = 0;
  size_t bytes = 0;
  for (size_t index = 0; index < std::min(agenda.size(), longest); ++index) {
    const Order& order = agenda[index];
    const bool guarded = watching && order.command.verb == Verb::exec;
    const Nature nature = guarded ? Nature::change : order.nature;
    keys += order.keys + (guarded ? agenda.watches.size() : 0);
    bytes += order.dealt_bytes;
    if (index != 0 && (keys > run_keys || bytes > run_bytes || nature == Nature::evaluation)) break;
    if (index != 0 && !may_follow(outlook.first, nature)) break;
    if (nature != Nature::local && std::exchange(current, nature) != nature) ++outlook.stretches;
    // WATCH must learn versions that are committed, so it goes only with reads.
    met_watch |= order.command.verb == Verb::watch;
    if (met_watch && outlook.stretches > 1) break;
    watching = order.command.verb == Verb::watch || (watching && !order.ends_watches);

    if (index == 0) outlook.first = nature;
    if (outlook.stretches == 1) outlook.first_length = index + 1;
    if (!met_watch) outlook.length = index + 1;
    if (nature == Nature::evaluation ||
        (outlook.first_length >= long_stretch && outlook.stretches > 1 && outlook.first != Nature::change))
      break;
  }
  return outlook;
}

/// The nodes judge a transaction's additions by the types that its keys had before it.
bool sets_and_adds_to_one_key(const Run& run) {
  const auto tags_where = [&](bool added) {
    std::vector<partition::Tag> tags;
    for (size_t index = 0; index < run.length; ++index) {
      for (const Command& command : run[index].commands()) {
        if ((command.verb == Verb::integer_add) == added)
          tags.insert(tags.end(), command.tags.begin(), command.tags.end());
      }
    }
    return tags;
  };
  std::vector<partition::Tag> added = tags_where(true);
  if (added.empty()) return false;
  std::ranges::sort(added);
  return std::ranges::any_of(tags_where(false),
                             [&](const auto& tag) { return std::ranges::binary_search(added, tag); });
}

}  // namespace

void Run::plan(Tagger* tagger) {
  const Outlook outlook = look_ahead(*agenda, longest);
  // Reads and writes by turns would cost a trip each, and as one transaction they cost two in all.
  const bool mixes =
      outlook.first == Nature::change || (outlook.stretches > 2 && outlook.length > outlook.first_length);
  nature = mixes ? Nature::change : outlook.first;
  length = mixes ? outlook.length : outlook.first_length;

  keys = dealt_bytes = 0;
  watched.clear();
  bool watching = nature == Nature::change;
  for (size_t index = 0; index < length; ++index) {
    Order& order = (*this)[index];
    for (Command& command : order.commands()) {
      while (command.tags.size() < command.keys())
        command.tags.push_back(tagger->tag_of(command.key(command.tags.size())));
    }
    if (watching && order.command.verb == Verb::exec) {
      for (const auto& [key, version] : agenda->watches) watched.push_back(tagger->tag_of(key));
    }
    watching &= !order.ends_watches;
    keys += order.keys;
    dealt_bytes += order.dealt_bytes;
  }
  keys += watched.size();
  if (nature == Nature::blind && (looks_inside || sets_and_adds_to_one_key(*this))) nature = Nature::change;
}

std::vector<partition::Tag> Run::tags() const {
  std::vector<partition::Tag> all = watched;
  all.reserve(keys);
  for (size_t index = 0; index < length; ++index) {
    for (const Command& command : (*this)[index].commands())
      all.insert(all.end(), command.tags.begin(), command.tags.end());
  }
  return all;
}

void Run::succeed(Instant now) {
  agenda->served_at = now;
  longest = std::min(2 * longest, most_orders);
  losses = 0;
  alone = looks_inside = false;
}

}  // namespace sherd::dealer
