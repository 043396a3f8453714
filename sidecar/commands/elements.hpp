// What the commands for hashes, lists, sets and sorted sets do alike: pick elements, reply with them, and remove them.
#pragma once

#include "sidecar/commands/operands.hpp"

namespace sherd::sidecar {

/// Views that stay valid while their own elements are not edited, even if their key is erased as a whole.
using Elements = std::vector<Element>;

enum class End : bool { front, back };

/// Starting from that end of the range.
Elements elements_in(const Collection& collection, Ranks ranks, End from = End::front);
/// At most `count`, counted from that end.
Ranks ranks_at(const Collection& collection, End end, size_t count);

/// That many different ones or, if the count is negative, that many independent draws.
Elements draw_elements(const KeyspaceCall& call, const Collection& collection, int64_t count);

/// A list's values or the others' names, as an array.
void reply_members(KeyspaceCall& call, Type type, const Elements& elements);
/// Names with their values or scores: in pairs if `nested`, and otherwise in turn.
void reply_pairs(KeyspaceCall& call, Type type, const Elements& elements, bool nested);
inline bool speaks_resp3(const KeyspaceCall& call) { return call.reply.version() == resp::Version::resp3; }

/// Erases the elements of those ranks, or builds the key anew from the rest if that is less work. The ranges ascend.
void erase_ranks(const KeyspaceCall& call, std::string_view key, std::initializer_list<Ranks> ranges);

/// The handlers of HLEN, HDEL, HRANDFIELD and their kin.
void count_elements(KeyspaceCall& call, Type type);
void erase_named(KeyspaceCall& call, Type type);
void reply_random(KeyspaceCall& call, Type type);

template <void (*handler)(KeyspaceCall&, Type), Type type>
void of_type(KeyspaceCall& call) {
  handler(call, type);
}

/// Where a pop that may choose among keys takes from.
struct PopSource {
  std::string_view key;
  const Collection* collection = nullptr;
};
/// The first key that is present. For a client that is already waiting, one of another type is not.
std::optional<PopSource> first_present(const KeyspaceCall& call, Arguments keys, Type type);

/// The words of LMPOP or ZMPOP, from the count of keys on.
struct MultiplePop {
  Arguments keys;
  End end = End::front;
  size_t count = 1;
};
MultiplePop multiple_pop_in(Arguments words, std::string_view front, std::string_view back);

void check_timeout(std::string_view seconds);

}  // namespace sherd::sidecar
