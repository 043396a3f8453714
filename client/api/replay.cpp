// A replay holds one reply at a time: a part, or a page of records.
#include "client/api/handles.hpp"

using namespace sherd::client;

struct sherd_replay {
 public:
  struct Piece {
    sherd_piece kind;
    uint64_t number;
    std::string_view data;
  };

  sherd_replay(sherd_client* client, std::string_view name, const sherd_stream_state& state, uint64_t from)
      : client_(client),
        name_(name),
        state_(state),
        next_part_(from == 0 ? 0 : state.snapshot_parts),
        next_record_(from != 0             ? from
                     : state.snapshot != 0 ? state.snapshot_position + 1
                                           : state.first) {}

  /// Nothing at the end. If it throws, the next try gives the same piece.
  std::optional<Piece> next(uint32_t timeout_ms) {
    if (next_part_ < state_.snapshot_parts) {
      held_ = read("STREAM.PART", state_.snapshot, next_part_, timeout_ms);
      return Piece{SHERD_PIECE_PART, next_part_++, held_.text};
    }
    if (next_record_ > state_.last) return std::nullopt;
    if (taken_ == held_.elements.size()) read_records(timeout_ms);
    return Piece{SHERD_PIECE_RECORD, next_record_++, held_.elements[taken_++].text};
  }

 private:
  /// Bounds the memory that a page of tiny records takes as a tree.
  static constexpr uint64_t page_records = 4096;

  Reply read(std::string_view command, uint64_t first, uint64_t second, uint32_t timeout_ms) {
    held_ = {};
    taken_ = 0;
    try {
      return run(client_, new_call(Kind::read, {command, name_, std::to_string(first), std::to_string(second)}),
                 timeout_ms);
    } catch (const Problem& problem) {
      if (problem.status() != SHERD_NOT_FOUND) throw;
      throw deleted();
    }
  }

  void read_records(uint32_t timeout_ms) {
    Reply page = read("STREAM.READ", next_record_, std::min(page_records, state_.last - next_record_ + 1), timeout_ms);
    if (page.elements.empty()) throw deleted();
    held_ = std::move(page);
  }

  Problem deleted() const { return {SHERD_TRIMMED, "the stream \"{}\" was deleted during its replay", name_}; }

  sherd_client* client_;
  std::string name_;
  sherd_stream_state state_;
  uint64_t next_part_;
  uint64_t next_record_;
  Reply held_;
  size_t taken_ = 0;
};

sherd_status sherd_replay_open(sherd_client* client, const char* name, uint64_t from, uint32_t timeout_ms,
                               sherd_stream_state* state, size_t state_size, sherd_replay** replay) {
  return guarded(SHERD_FAILED, [&] {
    given(replay, "replay") = nullptr;
    if (state != nullptr) require_state_size(state_size);
    const Reply described = run(client, new_call(Kind::read, {"STREAM.INFO", stream_name(name)}), timeout_ms);
    const sherd_stream_state found = state_in(described, name);
    if (state != nullptr) copy_state(found, state, state_size);
    if (from != 0 && from < found.first) {
      throw Problem(SHERD_TRIMMED, "record {} has been dropped, and the first is {}", from, found.first);
    }
    if (from > found.last + 1) throw Problem(SHERD_POSITION, "the stream's last record is {}", found.last);
    *replay = new sherd_replay(client, name, found, from);
    return SHERD_OK;
  });
}

sherd_status sherd_replay_next(sherd_replay* replay, uint32_t timeout_ms, sherd_piece* piece, uint64_t* number,
                               const void** data, size_t* size) {
  return guarded(SHERD_FAILED, [&] {
    const std::optional<sherd_replay::Piece> next = given(replay, "replay").next(timeout_ms);
    if (!next) return report(SHERD_END, "the replay has ended");
    if (piece != nullptr) *piece = next->kind;
    if (number != nullptr) *number = next->number;
    if (data != nullptr) *data = next->data.data();
    if (size != nullptr) *size = next->data.size();
    return SHERD_OK;
  });
}

void sherd_replay_free(sherd_replay* replay) { delete replay; }
