// libsherd: the keyspaces and the streams of a Sherd cluster, from C. docs/libsherd.md is the manual.
//
// A client moves to another node when its own dies, hangs or loses its quorum. Each write takes effect at most once,
// and one client's calls take effect in the order in which they were made.
//
// Threads may share a client. Options, a call and a replay are for one thread at a time. A client's work is done on the
// threads that call in, and no signal is raised or handled. After fork() a client works in both processes, and the
// calls that were pending belong to the parent.
//
// Every `timeout_ms` covers the whole call, with its connecting and retrying. 0 means the client's "timeout-ms".
// Arguments are copied, so they may be freed as soon as a function returns.
#ifndef SHERD_H
#define SHERD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-*,readability-identifier-naming,performance-enum-size): this is C.

/// Later releases may add statuses. Only SHERD_UNCERTAIN will ever leave it open whether a write ran.
typedef enum sherd_status {
  SHERD_OK = 0,
  /// No such key or stream.
  SHERD_NOT_FOUND = 1,
  /// A replay has given all there is.
  SHERD_END = 2,
  /// An asynchronous call has no result yet.
  SHERD_PENDING = 3,
  /// No node with a quorum answered in time. The write was not applied and never will be.
  SHERD_FAILED = 4,
  /// The write may have been applied. It may yet be, but not after a later write of this client.
  SHERD_UNCERTAIN = 5,
  /// The cluster answered the command with an error, such as WRONGTYPE or OOM.
  SHERD_ERROR = 6,
  /// A wrong password, a certificate that does not verify, or a user who may not do this.
  SHERD_DENIED = 7,
  /// A bad argument, or a command that the library does not carry. Nothing was sent.
  SHERD_INVALID = 8,
  /// Too many asynchronous calls are pending. Nothing was sent.
  SHERD_BUSY = 9,
  /// The stream has another writer, or is gone. Nothing was changed.
  SHERD_FENCED = 10,
  /// The stream is not at that position, index or count of parts. Nothing was changed.
  SHERD_POSITION = 11,
  /// What was to be read has been dropped. Start the replay again.
  SHERD_TRIMMED = 12
} sherd_status;

typedef struct sherd_options sherd_options;
typedef struct sherd_client sherd_client;
typedef struct sherd_reply sherd_reply;
typedef struct sherd_call sherd_call;
typedef struct sherd_replay sherd_replay;

/// Such as "0.1.0".
const char* sherd_version(void);
/// Such as "uncertain".
const char* sherd_status_name(sherd_status status);
/// Why this thread's last status other than SHERD_OK came about. Good until the thread next calls the library.
const char* sherd_last_error(void);

// Clients.

/// Null if memory is short.
sherd_options* sherd_options_new(void);
/// "addresses"      Separated by commas, and tried in order: HOST:PORT, tls://HOST:PORT or unix:PATH. Required.
/// "user"           By default "default".
/// "password"       Or "password-file", a file with the password on its one line.
/// "tls-authority"  A PEM file, such as the cluster's ca.crt, that verifies tls:// nodes. By default the system's.
/// "database"       By default 0.
/// "timeout-ms"     By default 15000.
/// "patience-ms"    How long a node may be silent before it is checked for life. By default 1000.
sherd_status sherd_options_set(sherd_options* options, const char* name, const char* value);
void sherd_options_free(sherd_options* options);

/// Contacts no node, so it succeeds while the cluster is down. The first call connects.
sherd_status sherd_open(const sherd_options* options, sherd_client** client);
/// Does not wait: pending calls end as failed or uncertain, without their callbacks, and must still be freed.
void sherd_close(sherd_client* client);

// The keyspace.

/// Runs a Redis command. `sizes` may be null if the arguments are C strings. `reply` may be null; otherwise it gets a
/// reply to free with SHERD_OK, and null with any other status.
sherd_status sherd_command(sherd_client* client, size_t count, const char* const* arguments, const size_t* sizes,
                           uint32_t timeout_ms, sherd_reply** reply);
/// `value` gets a string to free. SHERD_NOT_FOUND if there is no such key.
sherd_status sherd_get(sherd_client* client, const void* key, size_t key_size, uint32_t timeout_ms,
                       sherd_reply** value);
sherd_status sherd_set(sherd_client* client, const void* key, size_t key_size, const void* value, size_t value_size,
                       uint32_t timeout_ms);
/// SHERD_NOT_FOUND if there was no such key.
sherd_status sherd_delete(sherd_client* client, const void* key, size_t key_size, uint32_t timeout_ms);

// Replies, as RESP3 types them. Asked for what it does not have, a reply gives 0 or null. So does a null pointer.

typedef enum sherd_type {
  SHERD_TYPE_NULL = 0,
  SHERD_TYPE_INTEGER = 1,
  SHERD_TYPE_DOUBLE = 2,
  SHERD_TYPE_BOOLEAN = 3,
  SHERD_TYPE_STRING = 4,
  /// Such as OK.
  SHERD_TYPE_STATUS = 5,
  /// Only inside another reply.
  SHERD_TYPE_ERROR = 6,
  SHERD_TYPE_ARRAY = 7,
  SHERD_TYPE_SET = 8,
  /// Its elements are key, value, key, value.
  SHERD_TYPE_MAP = 9
} sherd_type;

sherd_type sherd_reply_type(const sherd_reply* reply);
/// Of an integer or a boolean.
int64_t sherd_reply_integer(const sherd_reply* reply);
double sherd_reply_double(const sherd_reply* reply);
/// The bytes of a string, status, error or double, with a zero after them. `size` may be null.
const char* sherd_reply_string(const sherd_reply* reply, size_t* size);
size_t sherd_reply_count(const sherd_reply* reply);
/// Lives as long as `reply`, and is not freed by itself.
const sherd_reply* sherd_reply_element(const sherd_reply* reply, size_t index);
void sherd_reply_free(sherd_reply* reply);

// Asynchronous calls. They are pipelined, and advance while any thread waits on the client or runs sherd_process.

/// With SHERD_OK, `call` gets a handle to free. With any other status nothing was sent.
sherd_status sherd_command_async(sherd_client* client, size_t count, const char* const* arguments, const size_t* sizes,
                                 uint32_t timeout_ms, sherd_call** call);
/// SHERD_PENDING, or the result. It does no work and never waits.
sherd_status sherd_call_status(const sherd_call* call);
/// Waits for the result, which comes by the call's deadline.
sherd_status sherd_call_wait(sherd_call* call);
/// Null unless the result is SHERD_OK. Lives as long as the call.
const sherd_reply* sherd_call_reply(const sherd_call* call);
typedef void (*sherd_callback)(sherd_call* call, void* context);
/// Has sherd_process run `callback` once, when the call has its result. It may use the client and free the call.
sherd_status sherd_call_notify(sherd_call* call, sherd_callback callback, void* context);
/// A pending call goes on, without its callback.
void sherd_call_free(sherd_call* call);

/// For poll, epoll or select: readable whenever sherd_process has work, deadlines included. It stays the same through
/// failovers. Do not read or close it. -1 on failure.
int sherd_descriptor(sherd_client* client);
/// Does what can be done without waiting, and runs the callbacks that are due.
sherd_status sherd_process(sherd_client* client);

// Streams. Records are numbered from 1, and a snapshot's parts from 0. Each holds up to SHERD_RECORD_BYTES.

#define SHERD_RECORD_BYTES 4194304

/// Later releases may add fields at the end, so functions are told `sizeof` it.
typedef struct sherd_stream_state {
  /// The writer's token.
  uint64_t writer;
  /// With no records, `first` is `last` + 1.
  uint64_t first;
  uint64_t last;
  uint64_t record_bytes;
  /// The snapshot's id, or 0 if there is none.
  uint64_t snapshot;
  uint64_t snapshot_position;
  uint64_t snapshot_parts;
  uint64_t snapshot_bytes;
} sherd_stream_state;

/// Makes the caller the writer, and fences the one before. Creates the stream if need be. The token, `state->writer`,
/// works through any client.
sherd_status sherd_stream_open(sherd_client* client, const char* name, uint32_t timeout_ms, sherd_stream_state* state,
                               size_t state_size);
/// SHERD_NOT_FOUND if there is no such stream.
sherd_status sherd_stream_info(sherd_client* client, const char* name, uint32_t timeout_ms, sherd_stream_state* state,
                               size_t state_size);
/// Appends `count` records, all or none. `position` is the first one's, and must follow the stream's last.
sherd_status sherd_stream_append(sherd_client* client, const char* name, uint64_t token, uint64_t position,
                                 size_t count, const void* const* records, const size_t* sizes, uint32_t timeout_ms);
sherd_status sherd_stream_append_async(sherd_client* client, const char* name, uint64_t token, uint64_t position,
                                       size_t count, const void* const* records, const size_t* sizes,
                                       uint32_t timeout_ms, sherd_call** call);
/// Adds the next part of a coming snapshot. Index 0 drops what was staged before. Appends may go on meanwhile, and do
/// not queue behind the parts if those go through a second client.
sherd_status sherd_stream_stage(sherd_client* client, const char* name, uint64_t token, uint64_t index,
                                const void* part, size_t size, uint32_t timeout_ms);
sherd_status sherd_stream_stage_async(sherd_client* client, const char* name, uint64_t token, uint64_t index,
                                      const void* part, size_t size, uint32_t timeout_ms, sherd_call** call);
/// The staged parts, which must be `parts` many, become the snapshot as of record `position`. `id` may be null.
sherd_status sherd_stream_snapshot(sherd_client* client, const char* name, uint64_t token, uint64_t position,
                                   uint64_t parts, uint32_t timeout_ms, uint64_t* id);
/// Drops the records up to `position`, which the snapshot must cover. It goes in steps, each with that time-out, so
/// whatever the status, the first of them may be gone.
sherd_status sherd_stream_trim(sherd_client* client, const char* name, uint64_t token, uint64_t position,
                               uint32_t timeout_ms);
/// `names` gets a sorted array of strings, to free. `prefix` may be null.
sherd_status sherd_stream_list(sherd_client* client, const char* prefix, uint32_t timeout_ms, sherd_reply** names);
/// With a token other than 0, only if that is the writer's. SHERD_NOT_FOUND if there was no such stream.
sherd_status sherd_stream_delete(sherd_client* client, const char* name, uint64_t token, uint32_t timeout_ms);

typedef enum sherd_piece { SHERD_PIECE_PART = 0, SHERD_PIECE_RECORD = 1 } sherd_piece;

/// Replays the stream as it is now, which `state` describes unless it is null. With `from` 0 that is the snapshot's
/// parts and then the records after the snapshot; otherwise it is the records from `from` on.
sherd_status sherd_replay_open(sherd_client* client, const char* name, uint64_t from, uint32_t timeout_ms,
                               sherd_stream_state* state, size_t state_size, sherd_replay** replay);
/// SHERD_OK with the next piece, SHERD_END, or SHERD_TRIMMED if the writer has dropped what comes next. After
/// SHERD_FAILED it may be called again. `number` is a part's index or a record's position. `data` is good until the
/// next call on this replay. Any of the four may be null.
sherd_status sherd_replay_next(sherd_replay* replay, uint32_t timeout_ms, sherd_piece* piece, uint64_t* number,
                               const void** data, size_t* size);
void sherd_replay_free(sherd_replay* replay);

// The partitioned keyspace and the Byzantine store, which need no trusted node. A dealer splits values into shares in
// this process, and sends them straight to the voters. It has one thread of its own, which takes no signals.

typedef struct sherd_dealer sherd_dealer;
typedef struct sherd_conversation sherd_conversation;

/// Makes reads of strings look like writes to the nodes, and pads values.
#define SHERD_DEALER_VEIL 1u

/// `bundle` is a folder from `sherd tenant add`. `timeout_ms` is for each command, and 0 means 5000. It does not wait
/// for any node, so it succeeds while the cluster is down. Threads may share a dealer. After fork() it works in both
/// processes, since the child's first call starts afresh from the bundle.
sherd_status sherd_dealer_open(const char* bundle, uint32_t flags, uint32_t timeout_ms, sherd_dealer** dealer);
/// The same for a tenant's keyspace, which in a Byzantine cluster may be another's: its access rules then decide each
/// command. With null it is the bundle's own.
sherd_status sherd_dealer_open_keyspace(const char* bundle, const char* keyspace, uint32_t flags, uint32_t timeout_ms,
                                        sherd_dealer** dealer);
/// As sherd_dealer_open, and it also takes commands on CRDTs, which go to the member named `replica`. It fetches the
/// tenant's keys at once, and from then on those commands need no other node. `paillier_bits` is the size of the
/// counters' key, if the tenant has none yet: 2048 to 8192, and 0 means 3072. It has a second thread for that key.
sherd_status sherd_dealer_open_replica(const char* bundle, const char* replica, uint32_t paillier_bits, uint32_t flags,
                                       uint32_t timeout_ms, sherd_dealer** dealer);
/// Only when no other thread uses it. Its conversations must still be closed.
void sherd_dealer_close(sherd_dealer* dealer);
/// As sherd_command, for any command that a dealer offers but those of a transaction.
sherd_status sherd_dealer_command(sherd_dealer* dealer, size_t count, const char* const* arguments, const size_t* sizes,
                                  sherd_reply** reply);

/// A conversation keeps WATCH and MULTI from one command to the next, as a Redis connection does. It is for one thread
/// at a time, in the process that opened it.
sherd_status sherd_conversation_open(sherd_dealer* dealer, sherd_conversation** conversation);
/// An EXEC that a watched key has stopped gives SHERD_OK, and a reply of SHERD_TYPE_NULL.
sherd_status sherd_conversation_command(sherd_conversation* conversation, size_t count, const char* const* arguments,
                                        const size_t* sizes, sherd_reply** reply);
/// Discards a transaction that is open.
void sherd_conversation_close(sherd_conversation* conversation);

// NOLINTEND(modernize-*,readability-identifier-naming,performance-enum-size)

#ifdef __cplusplus
}
#endif

#endif
