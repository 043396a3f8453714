// A DPDK pool of mbufs of one size, with a cache for the thread that is using it.
#pragma once

#include <rte_mbuf.h>

#include <memory>
#include <vector>

namespace sherd {

class MbufPool {
 public:
  /// What comes before a frame in each of a pool's objects.
  static constexpr size_t overhead_bytes = RTE_CACHE_LINE_SIZE + sizeof(rte_mbuf) + RTE_PKTMBUF_HEADROOM;

  enum class Users { one_thread_at_a_time, many_threads };

  /// One unbroken range of ordinary memory, which is what AF_XDP registers. Objects start at a page, and lie exactly
  /// overhead_bytes + `frame_bytes` apart if that is a multiple of the cache line. Throws Error.
  static MbufPool in_plain_memory(size_t count, size_t frame_bytes, Users users = Users::one_thread_at_a_time);
  /// Memory that a NIC can reach, on its NUMA node. Throws Error.
  static MbufPool in_device_memory(size_t count, size_t frame_bytes, int numa_node);
  /// No less than that takes.
  static size_t device_memory_bytes(size_t count, size_t frame_bytes, bool in_hugepages);

  rte_mempool* get() const { return pool_.get(); }

  /// Makes the calling thread the pool's user, and takes back what the previous one had cached.
  void adopt_thread();

  /// The free mbufs at this moment, and a way back to it, for a driver that fails and keeps what it took.
  std::vector<void*> free_mbufs() const;
  void reset_free_mbufs(const std::vector<void*>& mbufs) const;

 private:
  explicit MbufPool(rte_mempool* pool) : pool_(pool, rte_mempool_free) {}
  std::vector<void*> drain() const;

  std::unique_ptr<rte_mempool, void (*)(rte_mempool*)> pool_;
  unsigned lcore_ = LCORE_ID_ANY;
};

}  // namespace sherd
