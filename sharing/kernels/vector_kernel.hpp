// The vector kernels, written once over a vector width, a way to multiply and a way to run AES.
//
// The including file supplies the intrinsics first: <immintrin.h>, or an emulation of it. Everything here has internal
// linkage and uses no library template, so code built for one processor never stands in for another's.
#pragma once

#include <cstring>

#include "base/limits.hpp"
#include "sharing/kernels/kernel.hpp"
#include "sharing/kernels/vector_keystream.hpp"

namespace sherd::sharing {
namespace {

/// Multiplies by looking up each nibble in a register, which touches no memory that depends on it.
template <typename Lanes>
struct ShuffleField {
  using Vector = typename Lanes::Vector;
  static Vector doubled(Vector value) { return Lanes::doubled(value); }
  static Vector times(Vector value, const Factor& factor) {
    return Lanes::add(Lanes::shuffle(Lanes::repeat(load_block(factor.times_low_nibble)), Lanes::low_nibbles(value)),
                      Lanes::shuffle(Lanes::repeat(load_block(factor.times_high_nibble)), Lanes::high_nibbles(value)));
  }
};

/// Multiplies with GFNI's affine transform. Its multiply instruction is fixed to another polynomial.
template <typename Lanes>
struct AffineField {
  using Vector = typename Lanes::Vector;
  static Vector doubled(Vector value) { return times(value, factors.of[2]); }
  static Vector times(Vector value, const Factor& factor) { return Lanes::transform(value, factor.bit_matrix); }
};

template <typename Lanes, template <typename> typename FieldOver, template <typename> typename AesOver>
class VectorKernel {
 public:
  static constexpr Kernel named(const char* name) {
    return {name, expand_aes_key, evaluate, weighted_sum, encrypt_aes_blocks};
  }

 private:
  using Vector = typename Lanes::Vector;
  using Field = FieldOver<Lanes>;
  using Aes = AesOver<Lanes>;
  static constexpr size_t width = Lanes::bytes;

  /// Degree one, which is threshold two, at small x. The keystream never leaves the registers, and all the holders
  /// share two doublings of it.
  class Lines {
   public:
    static bool suits(const KeyedPolynomial& polynomial, const Evaluations& evaluations) {
      unsigned seen = 0;
      for (size_t index = 0; index < evaluations.count; ++index) {
        const uint8_t x = evaluations.x[index];
        if (x == 0 || x >= x_limit || (seen >> x & 1) != 0) return false;
        seen |= 1U << x;
      }
      return polynomial.degree == 1;
    }

    Lines(const KeyedPolynomial& polynomial, const Evaluations& evaluations) : schedule_(*polynomial.schedule) {
      for (size_t index = 0; index < evaluations.count; ++index) out_[evaluations.x[index]] = evaluations.out[index];
    }

    template <size_t Vectors>
    [[gnu::always_inline]] void write(const uint8_t* secret, uint64_t block, size_t position) const {
      Vector slopes[Vectors];
      Aes::template generate<Vectors>(schedule_, 1, block, slopes);
#pragma GCC unroll 8
      for (size_t index = 0; index < Vectors; ++index) {
        write_vector(Lanes::load(secret + index * width), slopes[index], position + index * width);
      }
    }

    /// Stores each run between the AES rounds of the next, so that neither the cipher nor the cache waits for the
    /// other. Returns how many of the `count` bytes it covered.
    [[gnu::always_inline]] size_t write_overlapped(const uint8_t* secret, uint64_t first_block, size_t count) const
      requires Aes::overlaps
    {
      constexpr size_t vectors = 4;
      constexpr size_t run = vectors * width;
      if (count < 2 * run) return 0;
      Vector slopes[vectors];
      Aes::template generate<vectors>(schedule_, 1, first_block, slopes);
      size_t position = 0;
      const auto store = [&](size_t index) __attribute__((always_inline)) {
        write_vector(Lanes::load(secret + position + index * width), slopes[index], position + index * width);
      };
      for (; position + 2 * run <= count; position += run) {
        Vector next[vectors];
        Aes::template generate<vectors>(schedule_, 1, first_block + (position + run) / aes_block_bytes, next, store);
#pragma GCC unroll 8
        for (size_t index = 0; index < vectors; ++index) slopes[index] = next[index];
      }
#pragma GCC unroll 8
      for (size_t index = 0; index < vectors; ++index) store(index);
      return position + run;
    }

   private:
    static constexpr size_t x_limit = 8;

    [[gnu::always_inline]] void write_vector(Vector at_zero, Vector slope, size_t position) const {
      const Vector twice = Field::doubled(slope);
      const Vector at_two = Lanes::add(at_zero, twice);
      const Vector at_four = Lanes::add(at_zero, Field::doubled(twice));
      const auto put = [&](size_t x, Vector value) {
        if (out_[x] != nullptr) Lanes::store(out_[x] + position, value);
      };
      put(1, Lanes::add(at_zero, slope));
      put(2, at_two);
      put(3, Lanes::add(at_two, slope));
      put(4, at_four);
      put(5, Lanes::add(at_four, slope));
      put(6, Lanes::add(at_four, twice));
      put(7, Lanes::add(Lanes::add(at_four, twice), slope));
    }

    const KeySchedule& schedule_;
    uint8_t* out_[x_limit] = {};
  };

  /// Any degree and any x, by Horner's rule. The coefficients outnumber the registers, so they wait in the first-level
  /// cache.
  class Curves {
   public:
    Curves(const KeyedPolynomial& polynomial, const Evaluations& evaluations)
        : schedule_(*polynomial.schedule), degree_(polynomial.degree), evaluations_(evaluations) {}
    ~Curves() { explicit_bzero(coefficients_, degree_ * sizeof coefficients_[0]); }

    template <size_t Vectors>
    void write(const uint8_t* secret, uint64_t block, size_t position) {
      for (unsigned power = 1; power <= degree_; ++power) {
        Vector row[Vectors];
        Aes::template generate<Vectors>(schedule_, power, block, row);
#pragma GCC unroll 8
        for (size_t index = 0; index < Vectors; ++index) {
          Lanes::store(coefficients_[power - 1] + index * width, row[index]);
        }
      }
      for (size_t index = 0; index < evaluations_.count; ++index) {
        const uint8_t x = evaluations_.x[index];
        uint8_t* out = evaluations_.out[index] + position;
        if (x == 1) {
          horner<Vectors>(secret, out, [](Vector value) { return value; });
        } else if (x == 2) {
          horner<Vectors>(secret, out, [](Vector value) { return Field::doubled(value); });
        } else {
          horner<Vectors>(secret, out, [x](Vector value) { return Field::times(value, factors.of[x]); });
        }
      }
    }

   private:
    template <size_t Vectors>
    [[gnu::always_inline]] void horner(const uint8_t* secret, uint8_t* out, auto times_x) const {
      Vector values[Vectors];
#pragma GCC unroll 8
      for (size_t index = 0; index < Vectors; ++index) {
        values[index] = Lanes::load(coefficients_[degree_ - 1] + index * width);
      }
      for (unsigned power = degree_; power-- > 0;) {
        const uint8_t* row = power == 0 ? secret : coefficients_[power - 1];
#pragma GCC unroll 8
        for (size_t index = 0; index < Vectors; ++index) {
          values[index] = Lanes::add(times_x(values[index]), Lanes::load(row + index * width));
        }
      }
#pragma GCC unroll 8
      for (size_t index = 0; index < Vectors; ++index) Lanes::store(out + index * width, values[index]);
    }

    const KeySchedule& schedule_;
    unsigned degree_;
    Evaluations evaluations_;
    alignas(width) uint8_t coefficients_[limits::voters - 1][Aes::best_vectors * width];
  };

  /// Covers [position, end), a whole number of vectors, with the longest runs that fit.
  template <size_t Vectors>
  [[gnu::always_inline]] static void write_runs(auto& shape, const uint8_t* secret, uint64_t first_block,
                                                size_t position, size_t end) {
    for (; end - position >= Vectors * width; position += Vectors * width) {
      shape.template write<Vectors>(secret + position, first_block + position / aes_block_bytes, position);
    }
    if constexpr (Vectors > 1) write_runs<Vectors / 2>(shape, secret, first_block, position, end);
  }

  /// Bytes [offset, offset + count), which start on an AES block and are a whole number of vectors. The results go to
  /// `position` in each output.
  template <typename Shape>
  static void write_vectors(const KeyedPolynomial& polynomial, size_t offset, size_t count,
                            const Evaluations& evaluations, size_t position) {
    uint8_t* out[limits::voters];
    for (size_t index = 0; index < evaluations.count; ++index) out[index] = evaluations.out[index] + position;
    Shape shape(polynomial, {evaluations.x, out, evaluations.count});
    const uint8_t* secret = polynomial.secret + offset;
    size_t done = 0;
    if constexpr (requires { shape.write_overlapped(secret, 0, 0); }) {
      done = shape.write_overlapped(secret, offset / aes_block_bytes, count);
    }
    write_runs<Aes::best_vectors>(shape, secret, offset / aes_block_bytes, done, count);
  }

  /// Bytes that fill only part of one vector. They pass through scratch space, so that nothing beyond them is touched.
  template <typename Shape>
  static void write_edge(const KeyedPolynomial& polynomial, size_t offset, size_t count, const Evaluations& evaluations,
                         size_t position) {
    const size_t skipped = offset % aes_block_bytes;
    uint8_t scratch[1 + limits::voters][width];
    uint8_t* out[limits::voters];
    for (size_t index = 0; index < evaluations.count; ++index) out[index] = scratch[1 + index];
    Lanes::store(scratch[0], Lanes::zero());
    std::memcpy(scratch[0] + skipped, polynomial.secret + offset, count);
    Shape shape(polynomial, {evaluations.x, out, evaluations.count});
    shape.template write<1>(scratch[0], offset / aes_block_bytes, 0);
    for (size_t index = 0; index < evaluations.count; ++index) {
      std::memcpy(evaluations.out[index] + position, out[index] + skipped, count);
    }
    explicit_bzero(scratch, (1 + evaluations.count) * width);
  }

  template <typename Shape>
  static void evaluate_as(const KeyedPolynomial& polynomial, size_t offset, size_t count,
                          const Evaluations& evaluations) {
    const size_t to_next_block = -offset % aes_block_bytes;
    const size_t head = count < to_next_block ? count : to_next_block;
    const size_t tail = (count - head) % width;
    const size_t body = count - head - tail;
    if (head != 0) write_edge<Shape>(polynomial, offset, head, evaluations, 0);
    if (body != 0) write_vectors<Shape>(polynomial, offset + head, body, evaluations, head);
    if (tail != 0) write_edge<Shape>(polynomial, offset + head + body, tail, evaluations, head + body);
  }

  static void evaluate(const KeyedPolynomial& polynomial, size_t offset, size_t count, const Evaluations& evaluations) {
    if (Lines::suits(polynomial, evaluations)) {
      evaluate_as<Lines>(polynomial, offset, count, evaluations);
    } else {
      evaluate_as<Curves>(polynomial, offset, count, evaluations);
    }
  }

  template <size_t Vectors>
  [[gnu::always_inline]] static void sum_run(const uint8_t* const* rows, const uint8_t* weights, size_t row_count,
                                             size_t offset, uint8_t* out) {
    Vector sums[Vectors];
#pragma GCC unroll 8
    for (Vector& sum : sums) sum = Lanes::zero();
    for (size_t row = 0; row < row_count; ++row) {
      const Factor& weight = factors.of[weights[row]];
#pragma GCC unroll 8
      for (size_t index = 0; index < Vectors; ++index) {
        sums[index] = Lanes::add(sums[index], Field::times(Lanes::load(rows[row] + offset + index * width), weight));
      }
    }
#pragma GCC unroll 8
    for (size_t index = 0; index < Vectors; ++index) Lanes::store(out + index * width, sums[index]);
  }

  static void weighted_sum(const uint8_t* const* rows, const uint8_t* weights, size_t row_count, size_t offset,
                           size_t count, uint8_t* out) {
    if (count < width) return portable_kernel.weighted_sum(rows, weights, row_count, offset, count, out);
    size_t done = 0;
    for (; count - done >= 4 * width; done += 4 * width) {
      sum_run<4>(rows, weights, row_count, offset + done, out + done);
    }
    for (; done < count; done += width) {
      // The last vector steps back over bytes already written rather than run past the end.
      const size_t position = count - done < width ? count - width : done;
      sum_run<1>(rows, weights, row_count, offset + position, out + position);
    }
  }
};

}  // namespace
}  // namespace sherd::sharing
