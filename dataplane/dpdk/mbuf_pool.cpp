#include "dataplane/dpdk/mbuf_pool.hpp"

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_mbuf_pool_ops.h>
#include <sys/mman.h>

#include "base/assert.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"
#include "dataplane/dpdk/eal.hpp"
#include "dataplane/dpdk/numa.hpp"

namespace sherd {
namespace {

constexpr unsigned cache_size = 256;

/// A cache may hold up to twice its size, and those are not counted on.
unsigned with_room_for_cache(size_t count) { return static_cast<unsigned>(count) + 2 * cache_size; }

uint16_t data_room(size_t frame_bytes) { return static_cast<uint16_t>(RTE_PKTMBUF_HEADROOM + frame_bytes); }

void unmap_chunk(rte_mempool_memhdr* chunk, void*) { munmap(chunk->addr, chunk->len); }

}  // namespace

MbufPool MbufPool::in_plain_memory(size_t count, size_t frame_bytes, Users users) {
  rte_pktmbuf_pool_private layout{.mbuf_data_room_size = data_room(frame_bytes)};
  MbufPool made(rte_mempool_create_empty(eal::unique_name("pool").c_str(), with_room_for_cache(count),
                                         sizeof(rte_mbuf) + layout.mbuf_data_room_size,
                                         users == Users::many_threads ? 0 : cache_size, sizeof layout, SOCKET_ID_ANY,
                                         RTE_MEMPOOL_F_NO_SPREAD | RTE_MEMPOOL_F_NO_IOVA_CONTIG));
  rte_mempool* pool = made.get();
  // A stack hands out what is still in the processor's cache. Its driver is packaged apart, and may be missing.
  if (pool == nullptr || (rte_mempool_set_ops_byname(pool, "stack", nullptr) != 0 &&
                          rte_mempool_set_ops_byname(pool, rte_mbuf_best_mempool_ops(), nullptr) != 0)) {
    throw Error("cannot make a pool of {} packets; install DPDK's mempool drivers{}", count, eal::complaints());
  }
  SHERD_ASSERT(pool->header_size == RTE_CACHE_LINE_SIZE);
  rte_pktmbuf_pool_init(pool, &layout);

  const size_t bytes = size_t{pool->size} * (pool->header_size + pool->elt_size + pool->trailer_size);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw Error("cannot reserve {} MiB for packets: {}", bytes / MiB, describe_errno(errno));
  madvise(memory, bytes, MADV_HUGEPAGE);
  if (rte_mempool_populate_iova(pool, static_cast<char*>(memory), RTE_BAD_IOVA, bytes, unmap_chunk, nullptr) <= 0) {
    munmap(memory, bytes);
    throw Error("cannot fill a pool of {} packets; raise DPDK's -m in eal_arguments{}", count, eal::complaints());
  }
  SHERD_ASSERT(pool->populated_size == pool->size);
  rte_mempool_obj_iter(pool, rte_pktmbuf_init, nullptr);
  made.adopt_thread();
  return made;
}

MbufPool MbufPool::in_device_memory(size_t count, size_t frame_bytes, int numa_node) {
  MbufPool made(rte_pktmbuf_pool_create(eal::unique_name("pool").c_str(), with_room_for_cache(count), cache_size, 0,
                                        data_room(frame_bytes), numa_node));
  if (made.get() == nullptr) {
    const std::string cause = rte_strerror(rte_errno);
    const bool in_hugepages = rte_eal_has_hugepages() != 0;
    const size_t bytes = device_memory_bytes(count, frame_bytes, in_hugepages);
    const std::string fix = in_hugepages ? fmt::format("reserve more hugepages near the device with `{}`",
                                                       hugepage_command(bytes, numa_node, "/sys"))
                                         : "raise DPDK's -m in eal_arguments";
    throw Error("cannot get {} MiB for packets: {}; {}{}", bytes / MiB, cause, fix, eal::complaints());
  }
  made.adopt_thread();
  return made;
}

size_t MbufPool::device_memory_bytes(size_t count, size_t frame_bytes, bool in_hugepages) {
  // DPDK pads objects to spread them over memory channels, and starts one on a new page rather than split it.
  constexpr size_t padding_bytes = 4 * RTE_CACHE_LINE_SIZE;
  constexpr size_t page_bytes = 4096;
  const size_t object_bytes = overhead_bytes + frame_bytes + padding_bytes;
  return with_room_for_cache(count) * (in_hugepages ? object_bytes : RTE_ALIGN_CEIL(object_bytes, page_bytes));
}

void MbufPool::adopt_thread() {
  const unsigned lcore = eal::current_lcore();
  if (lcore == lcore_) return;
  if (rte_mempool_cache* cache = rte_mempool_default_cache(get(), lcore_)) rte_mempool_cache_flush(cache, get());
  lcore_ = lcore;
}

std::vector<void*> MbufPool::free_mbufs() const {
  std::vector<void*> mbufs = drain();
  reset_free_mbufs(mbufs);
  return mbufs;
}

void MbufPool::reset_free_mbufs(const std::vector<void*>& mbufs) const {
  drain();
  rte_mempool_put_bulk(get(), mbufs.data(), static_cast<unsigned>(mbufs.size()));
}

std::vector<void*> MbufPool::drain() const {
  std::vector<void*> mbufs;
  for (void* mbuf = nullptr; rte_mempool_get(get(), &mbuf) == 0;) mbufs.push_back(mbuf);
  return mbufs;
}

}  // namespace sherd
