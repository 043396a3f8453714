// A replicated state machine: a running total. Each run takes the stream over, replays it, and adds one number.
//
//   cc tally.c $(pkg-config --cflags --libs sherd) -o tally
//   ./tally 127.0.0.1:7379,127.0.0.1:7380 5 [PASSWORD_FILE]
#include <sherd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char* const stream = "tally";

static void check(sherd_status status) {
  if (status == SHERD_OK) return;
  fprintf(stderr, "%s: %s\n", sherd_status_name(status), sherd_last_error());
  exit(1);
}

/// The snapshot is a total and each record is an amount, so the same step applies both.
static long long replay_total(sherd_client* client) {
  sherd_replay* replay = NULL;
  check(sherd_replay_open(client, stream, 0, 0, NULL, 0, &replay));
  long long total = 0;
  for (;;) {
    const void* data = NULL;
    size_t size = 0;
    const sherd_status status = sherd_replay_next(replay, 0, NULL, NULL, &data, &size);
    if (status == SHERD_END) break;
    check(status);
    long long amount = 0;
    memcpy(&amount, data, size < sizeof amount ? size : sizeof amount);
    total += amount;
  }
  sherd_replay_free(replay);
  return total;
}

int main(int count, char** arguments) {
  if (count < 3) {
    fprintf(stderr, "Usage: tally ADDRESSES AMOUNT [PASSWORD_FILE]\n");
    return 2;
  }
  sherd_options* options = sherd_options_new();
  check(sherd_options_set(options, "addresses", arguments[1]));
  if (count > 3) check(sherd_options_set(options, "password-file", arguments[3]));
  sherd_client* client = NULL;
  check(sherd_open(options, &client));
  sherd_options_free(options);

  // Fence first and replay second, so that the writer before cannot add what we have not seen.
  sherd_stream_state state;
  check(sherd_stream_open(client, stream, 0, &state, sizeof state));
  const long long amount = strtoll(arguments[2], NULL, 10);
  const long long total = replay_total(client) + amount;

  const uint64_t position = state.last + 1;
  const void* record = &amount;
  const size_t size = sizeof amount;
  check(sherd_stream_append(client, stream, state.writer, position, 1, &record, &size, 0));

  if (position % 3 == 0) {
    check(sherd_stream_stage(client, stream, state.writer, 0, &total, sizeof total, 0));
    check(sherd_stream_snapshot(client, stream, state.writer, position, 1, 0, NULL));
    check(sherd_stream_trim(client, stream, state.writer, position, 0));
  }
  printf("%lld\n", total);
  sherd_close(client);
  return 0;
}
