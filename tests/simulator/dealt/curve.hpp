// The points of one dealing's polynomials that have been seen anywhere.
#pragma once

#include <map>

#include "protocol/partition/docket.hpp"
#include "sharing/field.hpp"
#include "sharing/linear.hpp"

namespace sherd::sim::dealt {

/// Shares of bytes and of elements, to reckon with.
struct Point {
  std::vector<uint8_t> bytes;
  std::vector<Element> elements;

  static Point of(const partition::Shares& shares) {
    return {{shares.bodies.bytes.view().begin(), shares.bodies.bytes.view().end()}, shares.elements};
  }
  Point zeroed() const { return {std::vector<uint8_t>(bytes.size()), std::vector<Element>(elements.size())}; }
  Point slice(size_t first_byte, size_t byte_count, size_t first_element, size_t element_count) const {
    SHERD_ASSERT(first_byte + byte_count <= bytes.size() && first_element + element_count <= elements.size());
    const auto some_bytes = std::span(bytes).subspan(first_byte, byte_count);
    const auto some_elements = std::span(elements).subspan(first_element, element_count);
    return {{some_bytes.begin(), some_bytes.end()}, {some_elements.begin(), some_elements.end()}};
  }
  bool empty() const { return bytes.empty() && elements.empty(); }
  /// Of one of the same shape.
  void add(const Point& other, uint8_t byte_weight, Element element_weight) {
    if (!bytes.empty()) sharing::add_scaled(bytes, other.bytes, byte_weight);
    for (size_t index = 0; index < elements.size(); ++index)
      elements[index] = elements[index] + element_weight * other.elements[index];
  }
  bool operator==(const Point&) const = default;
};

class Curve {
 public:
  explicit Curve(size_t threshold) : threshold_(threshold) {}

  /// False if it is not on a polynomial of degree t - 1 with the others.
  bool add(uint8_t x, Point point) {
    if (const Point* known = at(x)) return *known == point;
    if (!basis_.empty() && points_.at(basis_[0]).zeroed() != point.zeroed()) return false;
    basis_.push_back(x);
    points_.emplace(x, std::move(point));
    return true;
  }
  bool determined() const { return basis_.size() == threshold_; }
  /// Null if it has not been seen, and does not follow from those that have.
  const Point* at(uint8_t x) {
    if (const auto known = points_.find(x); known != points_.end()) return &known->second;
    return determined() ? &points_.emplace(x, through(basis_, x)).first->second : nullptr;
  }
  /// By how much t - 1 holders would miss the secret, which is a multiple of the top coefficient. It is determined.
  Point miss() {
    Point difference = through(std::span(basis_).first(threshold_ - 1), 0);
    difference.add(*at(0), 1, Element::of(-1));
    return difference;
  }

 private:
  Point through(std::span<const uint8_t> xs, uint8_t x) const {
    Point sum = points_.at(basis_[0]).zeroed();
    const sharing::Weights for_bytes = sharing::Interpolation(xs).weights_at(x);
    const std::vector<Element> for_elements =
        sum.elements.empty() ? std::vector<Element>(xs.size()) : element_weights(xs, x);
    for (size_t index = 0; index < xs.size(); ++index)
      sum.add(points_.at(xs[index]), for_bytes.at(index), for_elements[index]);
    return sum;
  }

  size_t threshold_;
  std::vector<uint8_t> basis_;
  std::map<uint8_t, Point> points_;
};

}  // namespace sherd::sim::dealt
