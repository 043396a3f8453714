// One writer of one stream. It appends, takes snapshots, trims and reads back, and opens the stream anew after any
// failure. What a record or a part holds follows from its position, so whatever is read can be checked.
#pragma once

#include "node/salvage.hpp"
#include "tests/simulator/fleet.hpp"

namespace sherd::sim {

class Scribe {
 public:
  explicit Scribe(Fleet& fleet);

  void step();
  Instant deadline() const { return send_at_; }
  /// From now on it only tries to read the whole stream.
  void wind_down();
  bool has_read_everything() const { return finished_ || !fleet_.plan.streams; }
  /// What is wrong with the stream in there, or nothing.
  std::string check_against(const Salvaged& salvaged) const;

 private:
  using Words = std::vector<std::string>;

  std::string record_at(uint64_t position) const;
  std::string part_of(uint64_t position, uint64_t index) const;
  std::string check_extent(uint64_t first, uint64_t last, uint64_t snapshot_position) const;
  bool connect();
  void plan_next();
  void plan_reading(uint64_t first, uint64_t last);
  void take(const std::string& reply);
  void take_opening(const std::string& reply);
  void start_again();

  Fleet& fleet_;
  Machine* machine_ = nullptr;
  std::optional<Client> client_;
  Instant send_at_;
  /// The first is outstanding unless it is time to send.
  std::deque<Words> agenda_;
  bool winding_down_ = false;
  bool finished_ = false;

  // As far as it has been told.
  std::string token_;
  uint64_t first_ = 1;
  uint64_t last_ = 0;
  std::string snapshot_ = "0";
  uint64_t snapshot_position_ = 0;
  /// The highest position that it has sent.
  uint64_t attempted_ = 0;
};

}  // namespace sherd::sim
