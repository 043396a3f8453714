// jemalloc's settings for a node. The environment's MALLOC_CONF overrides them.
//
// Huge pages spare the keyspace a walk of the page tables at each key. A node never forks, so they cost it no copying.
// Batches are cached by their thread like small objects, since several are made and freed in every turn.
#include <jemalloc/jemalloc.h>

const char* malloc_conf = "thp:always,narenas:1,tcache_max:262144,tcache_nslots_large:4";
