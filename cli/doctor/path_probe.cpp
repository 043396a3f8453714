#include "cli/doctor/path_probe.hpp"

#include <netinet/icmp6.h>
#include <netinet/in.h>
#include <netinet/ip_icmp.h>
#include <poll.h>

// After the C library's, for timespec.
#include <linux/errqueue.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <vector>

#include "base/descriptor.hpp"

namespace sherd::cli::doctor {
namespace {

using Outcome = PathMeasurement::Outcome;

constexpr size_t small_packet = 128;
constexpr int tries = 3;

enum class Method { ping, udp };
enum class Fate { arrived, too_large, lost };

/// The Internet checksum.
uint16_t checksum_of(const std::vector<uint8_t>& bytes) {
  uint32_t sum = 0;
  for (size_t index = 0; index < bytes.size(); ++index) sum += bytes[index] << (index % 2 == 0 ? 8 : 0);
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return static_cast<uint16_t>(~sum);
}

/// Probes of one size, on a socket of their own, so that a late answer is never taken for another size's.
class Probe {
 public:
  Probe(const Address& to, Method method, size_t size) : to_(to), method_(method), size_(size) {
    const int icmp = to.ipv6 ? int{IPPROTO_ICMPV6} : int{IPPROTO_ICMP};
    socket_ = Descriptor(::socket(to.family(), SOCK_DGRAM | SOCK_CLOEXEC, method == Method::ping ? icmp : 0));
    raw_ = !socket_ && method == Method::ping;
    if (raw_) socket_ = Descriptor(::socket(to.family(), SOCK_RAW | SOCK_CLOEXEC, icmp));
    const auto set = [&](int option, int value) {
      return setsockopt(socket_.get(), level(), option, &value, sizeof value) == 0;
    };
    Address target = to;
    if (method == Method::ping) target.port = 0;
    sockaddr_storage storage{};
    const socklen_t length = target.to_socket(storage);
    ready_ = socket_ && set(to.ipv6 ? IPV6_MTU_DISCOVER : IP_MTU_DISCOVER, IP_PMTUDISC_DO) &&
             set(to.ipv6 ? IPV6_RECVERR : IP_RECVERR, 1) && (!to.ipv6 || set(IPV6_DONTFRAG, 1)) &&
             connect(socket_.get(), reinterpret_cast<const sockaddr*>(&storage), length) == 0;
  }

  Fate run(Duration wait) {
    const std::vector<uint8_t> bytes = payload();
    for (int attempt = 0; ready_ && attempt < tries; ++attempt) {
      // A failure leaves its reason in the error queue.
      send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
      const Instant deadline = clock_.now() + wait;
      for (Duration left = wait; left > 0s; left = deadline - clock_.now()) {
        pollfd waiting{.fd = socket_.get(), .events = POLLIN};
        if (poll(&waiting, 1, static_cast<int>(left / 1ms) + 1) <= 0) break;
        if (const std::optional<Fate> fate = (waiting.revents & POLLERR) != 0 ? read_error() : read_answer())
          return *fate;
      }
    }
    return Fate::lost;
  }

  /// What was named as the limit, if the probe was too large.
  size_t limit() const { return limit_; }

 private:
  int level() const { return to_.ipv6 ? int{IPPROTO_IPV6} : int{IPPROTO_IP}; }

  /// A raw socket hears every ping's reply, and knows its own by this and by the size.
  static uint16_t identifier() { return static_cast<uint16_t>(getpid()); }

  std::vector<uint8_t> payload() const {
    const size_t headers = (to_.ipv6 ? 40 : 20) + (method_ == Method::udp ? 8 : 0);
    std::vector<uint8_t> bytes(size_ - headers);
    if (method_ == Method::udp) return bytes;
    icmphdr header{.type = static_cast<uint8_t>(to_.ipv6 ? ICMP6_ECHO_REQUEST : ICMP_ECHO)};
    header.un.echo = {identifier(), static_cast<uint16_t>(size_)};
    std::memcpy(bytes.data(), &header, sizeof header);
    // For IPv6 the kernel replaces it.
    header.checksum = htons(checksum_of(bytes));
    std::memcpy(bytes.data(), &header, sizeof header);
    return bytes;
  }

  std::optional<Fate> read_answer() {
    std::array<uint8_t, 128> bytes{};
    if (recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT) < 0) return std::nullopt;
    if (!raw_) return Fate::arrived;
    icmphdr header{};
    std::memcpy(&header, &bytes.at(to_.ipv6 ? 0 : (bytes[0] & 0xfU) * 4), sizeof header);
    const bool ours = header.type == (to_.ipv6 ? ICMP6_ECHO_REPLY : ICMP_ECHOREPLY) &&
                      header.un.echo.id == identifier() && header.un.echo.sequence == size_;
    return ours ? std::optional(Fate::arrived) : std::nullopt;
  }

  std::optional<Fate> read_error() {
    alignas(cmsghdr) std::array<uint8_t, 256> control{};
    msghdr message{.msg_control = control.data(), .msg_controllen = control.size()};
    if (recvmsg(socket_.get(), &message, MSG_ERRQUEUE | MSG_DONTWAIT) < 0) return Fate::lost;
    const cmsghdr* header = CMSG_FIRSTHDR(&message);
    if (header == nullptr || header->cmsg_level != level()) return Fate::lost;
    sock_extended_err error{};
    std::memcpy(&error, CMSG_DATA(header), sizeof error);
    if (error.ee_errno == EMSGSIZE) {
      limit_ = error.ee_info;
      // A raw socket also hears of other sockets' packets.
      return limit_ < size_ ? std::optional(Fate::too_large) : std::nullopt;
    }
    // A firewall on the way may also say that the port is closed, and that shows nothing of the rest of the path.
    sockaddr_storage sender{};
    std::memcpy(&sender, CMSG_DATA(header) + sizeof error, sizeof(sockaddr_in6));
    const bool closed = error.ee_errno == ECONNREFUSED && Address::from_socket(sender).host == to_.host;
    if (method_ == Method::udp) return closed ? Fate::arrived : Fate::lost;
    return error.ee_errno == ECONNREFUSED ? std::nullopt : std::optional(Fate::lost);
  }

  Address to_;
  Method method_;
  size_t size_;
  SystemClock clock_;
  Descriptor socket_;
  bool raw_ = false;
  bool ready_ = false;
  size_t limit_ = 0;
};

size_t largest_ping(const Address& to, size_t lost, Duration wait) {
  size_t arrives = small_packet;
  while (lost - arrives > 1) {
    const size_t middle = (arrives + lost) / 2;
    (Probe(to, Method::ping, middle).run(wait) == Fate::arrived ? arrives : lost) = middle;
  }
  return arrives;
}

PathMeasurement measure_with(Method method, const Address& to, size_t mtu, Duration wait) {
  const SystemClock clock;
  const Instant start = clock.now();
  const bool answers = Probe(to, method, small_packet).run(wait) == Fate::arrived;
  const Duration round_trip = clock.now() - start;

  // Each narrower link on the way names only its own limit. Routers do so even if the host answers nothing.
  size_t size = mtu;
  Fate fate = Fate::too_large;
  for (int link = 0; link < 8 && fate == Fate::too_large && size > small_packet; ++link) {
    Probe probe(to, method, size);
    fate = probe.run(answers ? wait : wait / tries);
    if (fate == Fate::too_large) size = probe.limit();
  }
  if (fate == Fate::lost && answers && Probe(to, method, small_packet).run(wait) == Fate::arrived) {
    // Hosts ration their ICMP errors, so a search with UDP would take silence for loss.
    if (method == Method::udp) return {Outcome::swallows};
    return {Outcome::swallows, largest_ping(to, size, std::min(wait, 2 * round_trip + 50ms))};
  }
  if (size < mtu) return {Outcome::refuses, size};
  return {fate == Fate::arrived ? Outcome::carries : Outcome::silent};
}

}  // namespace

PathMeasurement measure_path(const Address& to, size_t mtu, Duration timeout) {
  const PathMeasurement pinged = measure_with(Method::ping, to, mtu, timeout / tries);
  return pinged.outcome != Outcome::silent ? pinged : measure_with(Method::udp, to, mtu, timeout / tries);
}

}  // namespace sherd::cli::doctor
