// Stand-ins for dealers, which speak protocol/crdt/dealer_messages.hpp and encrypt nothing. Each keeps to one node,
// and sends its calls again until they are answered. They race for the same few objects.
#pragma once

#include "tests/simulator/crdt/ledger.hpp"

namespace sherd::crdt::simulated {

/// For `spend` and `transfer`, the caller first asks for its rights, and takes up to `amount` of them.
struct Order {
  Verb verb = Verb::get;
  uint8_t object = 0;
  int64_t amount = 0;
  /// Of a set.
  std::string member;
  /// For a transfer.
  const Machine* receiver = nullptr;
};

class Callers {
 public:
  struct Open {
    Order order;
    Call call;
    /// Null for a read.
    Update* update = nullptr;
  };
  struct Seat {
    HostId host = 0;
    std::string tenant;
    std::unique_ptr<ControlNetwork> control;
    Ledger::Session* session = nullptr;
    Line line;
    bool welcomed = false;
    bool resumes = false;
    std::deque<Open> open;
    /// How many of them have been sent on this connection.
    size_t sent = 0;
    uint64_t acknowledged = 0;
    bool paused = false;
    Instant act_at;
    Instant dial_at;
    Instant ping_at;
    /// Once the load has ended, the last answer to each order.
    std::vector<Answer> answers;
  };

  Callers(Fleet& fleet, Ledger& ledger);

  /// With a new session. What was unanswered stays so.
  void move(Seat& seat, Machine& machine);
  void submit(Seat& seat, const Order& order);
  void step();
  Instant deadline() const;
  void end_load();

  std::deque<Seat> seats;
  /// A dealer is about to spend what that node has told it of.
  std::function<void(Machine&)> on_spending;

 private:
  Order draw_order();
  void act(Seat& seat);
  void enqueue(Seat& seat, const Order& order, Call call);
  Instant due(const Seat& seat) const;
  void poll(Seat& seat);
  void dial(Seat& seat);
  void send(Seat& seat);
  void on_welcome(Seat& seat, const Welcome& welcome);
  void on_answer(Seat& seat, const Answer& answer);
  void judge(const Seat& seat, const Open& open, Status status);

  Fleet& fleet_;
  Ledger& ledger_;
  SeededRandomness& random_;
  uint64_t values_ = 0;
  bool loading_ = true;
};

/// Each type has objects of its own, and one is for any.
inline constexpr uint8_t objects_of_a_type = 16;
inline constexpr uint8_t contested_object = 255;
inline uint8_t object_of(Type type, size_t index) {
  return static_cast<uint8_t>(static_cast<size_t>(type) * objects_of_a_type + index);
}

}  // namespace sherd::crdt::simulated
