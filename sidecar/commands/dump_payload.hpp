// The payload of DUMP and RESTORE: a value in Redis's RDB encoding, then a u16 version and a CRC-64. Sherd writes the
// plain encodings, which every Redis that takes the version reads, and reads the compact ones too.
#pragma once

#include <deque>
#include <string>

#include "sidecar/commands/elements.hpp"

namespace sherd::sidecar {

std::string dump_payload(const Item& item);

/// Adds the version and the checksum to an encoded value.
std::string seal_payload(std::string body);

struct DumpedValue {
  Type type = Type::string;
  /// Never empty. A string, or a list's element, is a value with no name. The others have no name twice.
  Elements elements;
  /// Whatever the elements view that is not in the payload as it stands.
  std::deque<std::string> decoded;
};

/// Safe on any bytes. Refuses a payload that is damaged, of a kind that Sherd lacks, or too large once expanded.
DumpedValue parse_payload(std::string_view payload);

}  // namespace sherd::sidecar
