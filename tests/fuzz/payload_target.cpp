// What RESTORE is given, less its version and checksum.
#include "sidecar/commands/dump_payload.hpp"
#include "tests/fuzz/targets.hpp"

namespace sherd::fuzz {
namespace {

using namespace std::string_view_literals;
using sidecar::Type;

bool run(ByteView input) {
  const std::string payload = sidecar::seal_payload(std::string(text_of(input)));
  try {
    const sidecar::DumpedValue value = sidecar::parse_payload(payload);
    SHERD_ASSERT(!value.elements.empty());
    for (const sidecar::Element& element : value.elements) {
      const bool named = value.type != Type::string && value.type != Type::list;
      SHERD_ASSERT(named ? fits_type(value.type, element) : element.name.empty());
    }
    return true;
  } catch (const sidecar::Refusal&) {
    return false;
  }
}

/// Sherd writes none of the compact encodings, so these are spelled out.
std::vector<Bytes> seeds() {
  std::vector<Bytes> bodies;
  for (const std::string_view body : {
           "\0\303\4\6\0z\140\0"sv,                          // a compressed string
           "\4\1\1z\300\7"sv,                                // a hash
           "\5\1\1z\0\0\0\0\0\0\0\0"sv,                      // a sorted set
           "\13\12\2\0\0\0\1\0\0\0\5\0"sv,                   // an intset
           "\14\20\20\0\0\0\15\0\0\0\2\0\0\1z\3\362\377"sv,  // a ziplist
           "\21\14\14\0\0\0\2\0\201z\2\5\1\377"sv,           // a listpack
           "\22\1\2\12\12\0\0\0\1\0\301\0\2\377"sv,          // a list of listpacks
       }) {
    bodies.push_back(Bytes::copy_of(bytes_of(body)));
  }
  return bodies;
}

}  // namespace

Target payload_target() { return {"payload", run, seeds}; }

}  // namespace sherd::fuzz
