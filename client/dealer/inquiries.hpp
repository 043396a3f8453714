// What jobs want to read, and how the inquiries of many are joined into few reads. An inquiry is answered once, as of
// one moment, which is later than its submission: it never joins a read that has been sent.
#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "protocol/partition/dealer_messages.hpp"

namespace sherd::dealer {

struct Finding {
  partition::Version version;
  partition::Kind kind = partition::Kind::absent;
  /// As far as they were asked for.
  Plaintext body;
  /// Nothing if what was stored is too large to be an integer, or is no number at all.
  std::optional<Element> integer = Element{};
};

struct Figures {
  std::vector<Finding> findings;
  /// Nothing where only a look at each key can tell, as when one is of the wrong type.
  std::vector<std::optional<Element>> totals;
};

struct Readout {
  /// The values would pass limits::dealing_bytes, so there are none.
  bool too_large = false;
  /// Nor are there if an access rule forbids it.
  bool denied = false;
  std::span<const Finding> findings;
  std::span<const std::optional<Element>> totals;
};

/// To destroy one is to take it back.
struct Inquiry {
  std::vector<partition::Lookup> lookups;
  std::vector<partition::Sum> sums;
  std::function<void(const Readout&)> done;
  bool answered = false;
};

/// Some inquiries that are read together.
class Questionnaire {
 public:
  /// A stretch of its lookups, and one of its sums.
  struct Part {
    std::weak_ptr<Inquiry> inquiry;
    size_t first_lookup = 0;
    size_t lookups = 0;
    size_t first_sum = 0;
    size_t sums = 0;
  };

  void add(const std::shared_ptr<Inquiry>& inquiry);
  /// Whether anybody still waits for an answer.
  bool wanted() const;
  /// Of those who do.
  Questionnaire rest() const { return rest_of(parts_); }

  /// The figures go with all its lookups and sums. A part for which they are not yet known goes on waiting.
  void deliver(const Figures& figures, const std::function<bool(const Part&)>& known = nullptr) const;
  void deny() const;
  /// For one that was too large: its halves, or none if it is a single inquiry, which is then told so.
  std::vector<Questionnaire> split() const;

  /// Whoever sends them may take them away.
  std::vector<partition::Lookup> lookups;
  std::vector<partition::Sum> sums;

 private:
  static Questionnaire rest_of(std::span<const Part> parts);

  std::vector<Part> parts_;
};

class Inquiries {
 public:
  /// It names at most limits::dealing_keys tags.
  [[nodiscard]] std::shared_ptr<Inquiry> submit(Inquiry inquiry);
  /// Forgets those at the front that were taken back, and says whether any is left.
  bool any_waiting();
  /// The oldest, as many as go well together.
  Questionnaire take();

 private:
  struct Waiting {
    std::weak_ptr<Inquiry> inquiry;
    size_t tags = 0;
  };

  std::deque<Waiting> waiting_;
};

}  // namespace sherd::dealer
