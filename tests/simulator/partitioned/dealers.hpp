// The dealers of the partitioned log, which start from the latest charter. In a calm run it counts the one-way delays
// that each write takes.
#pragma once

#include "tests/simulator/dealt/dealers.hpp"
#include "tests/simulator/partitioned/fleet.hpp"

namespace sherd::partition::simulated {

class Dealers final : public sim::dealt::Dealers {
 public:
  explicit Dealers(Fleet& fleet) : sim::dealt::Dealers(fleet), fleet_(fleet) {}

 private:
  void brief(dealer::Settings& settings) override;
  bool is_stranded(const Seat& seat) const override;
  void on_submitted() override { delays_ = delays_due(); }
  void on_concluded(Duration took) override;
  int delays_due() const;

  Fleet& fleet_;
  /// How many the script under way must take, if that is known.
  int delays_ = 0;
  bool any_written_ = false;
  bool any_timed_ = false;
};

}  // namespace sherd::partition::simulated
