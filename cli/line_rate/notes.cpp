#include "cli/line_rate/notes.hpp"

#include <sodium/crypto_kdf.h>

#include "link/datagram.hpp"

namespace sherd::line_rate {
namespace {

/// A sealed datagram starts with its version, so none can be taken for a note.
constexpr std::string_view note_prefix = "sherd-line-rate 1";
static_assert(note_prefix.front() != wire_version);

LinkKeys keys_for(NodeId from, NodeId to, const KeySeed& seed) {
  LinkKeys keys{.link_id = link_id(from, to)};
  crypto_kdf_derive_from_key(keys.seal.data(), keys.seal.size(), keys.link_id, "linkseal", seed.data());
  crypto_kdf_derive_from_key(keys.filter.data(), keys.filter.size(), keys.link_id, "linkhead", seed.data());
  return keys;
}

}  // namespace

Buffer encode_note(const Note& note) {
  Buffer out;
  out.append(note_prefix);
  Writer{out}(note);
  return out;
}

std::optional<Note> decode_note(ByteView datagram) {
  if (!text_of(datagram).starts_with(note_prefix)) return std::nullopt;
  std::optional<Note> note = decode<Note>(datagram.subspan(note_prefix.size()));
  const Tally* tally = note ? std::get_if<Tally>(&note->body) : nullptr;
  if (tally != nullptr && !tally->well_formed()) return std::nullopt;
  return note;
}

LinkUp link_between(NodeId self, NodeId peer, const Address& address, const Hello& hello) {
  return {peer, address, hello.largest_datagram, keys_for(self, peer, hello.seed), keys_for(peer, self, hello.seed)};
}

}  // namespace sherd::line_rate
