// The whole partitioned keyspace in the clear, as of one moment, for a backup.
#pragma once

#include <string>
#include <vector>

#include "protocol/partition/record.hpp"

namespace sherd::dealer {

struct Exported {
  partition::Key key;
  /// Never absent.
  partition::Kind kind = partition::Kind::string;
  /// In the format of client/dealer/body.hpp.
  Plaintext body;
  /// Zero unless it is an integer.
  Element integer;
};

struct Export {
  /// Why there are no records. Empty on success.
  std::string failure;
  /// Of every tenant, in the order of their keys.
  std::vector<Exported> records;
};

}  // namespace sherd::dealer
