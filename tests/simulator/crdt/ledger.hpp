// Learns from each node's sessions which updates it has carried out, and after each of its turns holds its cells
// against the model.
#pragma once

#include "tests/simulator/crdt/fleet.hpp"
#include "tests/simulator/crdt/history.hpp"

namespace sherd::crdt::simulated {

class Ledger {
 public:
  struct Session {
    size_t number = 0;
    Machine* machine = nullptr;
    SessionKey key;
    /// In the order of their numbers.
    std::deque<Update> updates;
    /// How many of them the node has carried out.
    size_t carried_out = 0;
  };

  explicit Ledger(Fleet& fleet) : fleet_(fleet), record_(fleet.record) {}

  Session& begin_session(Machine& machine, const SessionKey& key);
  void on_started(Machine& machine);
  void watch(Machine& machine);
  void on_answered(Update& update, Status status);

  /// An update that was acknowledged, that cannot have been lost with a disk, and that this node lacks.
  std::string find_lost(const Machine& machine) const;

 private:
  /// Of one process.
  struct View {
    std::map<CellKey, Horizon> seen;
    /// It has been found to have all the updates up to here.
    Horizon heard;
    bool unsure = false;
  };

  void roll_back(const Machine& machine, const Store& store);
  void note_updates(Machine& machine, const Store& store);
  void check_cells(const Machine& machine, const Store& store);
  void check_heard(const Machine& machine, const Store& store);

  Fleet& fleet_;
  sim::Record& record_;
  std::deque<Session> sessions_;
  std::map<CellKey, History> histories_;
  std::map<Dot, CellKey> dots_;
  /// For each actor, the last tick that another node has had.
  Horizon told_;
  std::map<HostId, View> views_;
};

}  // namespace sherd::crdt::simulated
