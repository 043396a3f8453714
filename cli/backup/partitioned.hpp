// The partitioned keyspace's part of a backup: every tenant's records, and nothing of sessions, deposits or
// preprocessed material. docs/formats.md describes the batches.
#pragma once

#include <filesystem>
#include <span>

#include "cli/admin/administrator.hpp"
#include "client/dealer/export.hpp"

namespace sherd::cli {

using Records = std::vector<dealer::Exported>;

/// None, without waking the log, if the report shows it asleep. Throws an Error if it is in use and cannot be read.
Records fetch_records(const Administrator& admin, const ClusterReport& report);

/// Takes some from the front. Of none it makes the empty batch, which is the last.
Plaintext encode_batch(std::span<const dealer::Exported>& records);
/// Adds to `records`, and says whether more batches follow. Throws an Error if it is malformed.
bool decode_batch(ByteView batch, Records& records);

/// Deals them afresh, as the checkpoint with which a blank log begins. The folders are in the order of the members.
void store_records(const Records& records, const Charter& charter, const std::vector<std::filesystem::path>& folders);

}  // namespace sherd::cli
