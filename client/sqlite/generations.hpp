// One name's databases in the cluster. Each generation is a stream, NAME.sqlite.NUMBER, and the current one is the
// highest that holds a whole commit. This is the only part that calls libsherd.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/error.hpp"
#include "client/include/sherd.h"
#include "client/sqlite/record.hpp"
#include "client/sqlite/settings.hpp"

namespace sherd::sqlite {

struct StreamError : Error {
  StreamError(sherd_status result, std::string_view words) : Error("{}", words), status(result) {}
  /// Trying again later may work.
  bool is_outage() const { return status == SHERD_FAILED || status == SHERD_UNCERTAIN; }

  sherd_status status;
};

struct Generation {
  uint64_t number = 0;
  sherd_stream_state stream{};
  /// The stream's last record.
  std::optional<RecordHeader> tail;
  /// The last one that ends a commit.
  std::optional<RecordHeader> head;
  uint64_t head_position = 0;
};

/// Every call throws a StreamError for a status that it does not expect.
class Generations {
 public:
  explicit Generations(const Settings& settings);

  const std::string& name() const { return name_; }
  /// Rising.
  std::vector<uint64_t> numbers();
  std::optional<Generation> inspect(uint64_t number);
  /// The highest with a head.
  std::optional<Generation> current();
  /// Makes the caller its writer.
  Generation open(uint64_t number);
  /// With its tail and head, as of that state.
  Generation describe(uint64_t number, const sherd_stream_state& stream);
  RecordHeader header_at(uint64_t number, uint64_t position);

  void append(uint64_t number, uint64_t token, uint64_t position, std::span<const ByteView> records);
  void stage(uint64_t number, uint64_t token, uint64_t index, ByteView part);
  /// Trims all but the snapshot's own record, so that a generation always has its head.
  void seal_snapshot(uint64_t number, uint64_t token, uint64_t position, uint64_t parts);
  void remove(uint64_t number, uint64_t token);

  /// Returns whether to go on. A snapshot's parts have position 0.
  using Visitor = std::function<bool(uint64_t position, ByteView record)>;
  /// From that record on, or with 0 from the snapshot. `stream` is filled before the first visit.
  void replay(uint64_t number, uint64_t from, sherd_stream_state& stream, const Visitor& visit);

 private:
  std::string stream_name(uint64_t number) const;

  std::string name_;
  std::unique_ptr<sherd_client, decltype(&sherd_close)> client_{nullptr, sherd_close};
};

}  // namespace sherd::sqlite
