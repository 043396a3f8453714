// Uses hiredis as an application would. Its arguments are the ports of two nodes on loopback. Debian 12's hiredis
// speaks only RESP2.
#include <hiredis/hiredis.h>
#include <stdio.h>
#include <stdlib.h>

static void fail(const char* cause) {
  fprintf(stderr, "%s\n", cause);
  exit(1);
}

static redisContext* connect_to(const char* port) {
  redisContext* context = redisConnect("127.0.0.1", (int)strtol(port, NULL, 10));
  if (context == NULL || context->err != 0) fail("cannot connect");
  return context;
}

static void print(const redisReply* reply) {
  if (reply->type == REDIS_REPLY_ARRAY) {
    printf("[ ");
    for (size_t index = 0; index < reply->elements; ++index) print(reply->element[index]);
    printf("] ");
  } else if (reply->type == REDIS_REPLY_INTEGER) {
    printf("%lld ", reply->integer);
  } else if (reply->type == REDIS_REPLY_NIL) {
    printf("nil ");
  } else {
    printf("%s'%s' ", reply->type == REDIS_REPLY_ERROR ? "error " : "", reply->str);
  }
}

/// One reply to a line. The test compares them with those that Redis gives.
static void print_next(redisContext* context) {
  void* reply = NULL;
  if (redisGetReply(context, &reply) != REDIS_OK) fail(context->errstr);
  print(reply);
  printf("\n");
  freeReplyObject(reply);
}

static void send_now(redisContext* context, const char* command) {
  redisAppendCommand(context, command);
  for (int done = 0; done == 0;) {
    if (redisBufferWrite(context, &done) != REDIS_OK) fail(context->errstr);
  }
}

static void ask(redisContext* context, const char* command) {
  send_now(context, command);
  print_next(context);
}

int main(int count, char** arguments) {
  if (count != 3) fail("give two ports");
  redisContext* one = connect_to(arguments[1]);
  redisContext* other = connect_to(arguments[2]);

  redisAppendCommand(one, "SET binary %b", "a\0b", (size_t)3);
  print_next(one);
  ask(other, "STRLEN binary");
  ask(one, "HSET hash a 1 b 2");
  ask(other, "HMGET hash b absent");
  ask(one, "SADD set 3 1 2");
  ask(other, "SORT set DESC");
  ask(one, "ZADD scores 0.1 low 7 high");
  ask(other, "ZRANGE scores 0 -1 WITHSCORES");
  ask(other, "LPUSH scores wrong");

  for (int number = 0; number < 1000; ++number) redisAppendCommand(other, "RPUSH list %d", number);
  for (int number = 0; number < 1000; ++number) print_next(other);
  ask(one, "LRANGE list -3 -1");

  for (int spoiled = 0; spoiled < 2; ++spoiled) {
    ask(other, "WATCH count");
    if (spoiled != 0) ask(one, "INCR count");
    ask(other, "MULTI");
    ask(other, "INCR count");
    ask(other, "LPOP list 2");
    ask(other, "EXEC");
  }

  ask(other, "BLPOP jobs 0.01");
  send_now(other, "BLPOP jobs 60");
  ask(one, "RPUSH jobs first second");
  print_next(other);

  redisAppendCommand(other, "EVAL %s 1 count 5", "return {redis.call('incrby', KEYS[1], ARGV[1]), 'done'}");
  print_next(other);

  ask(other, "SUBSCRIBE news");
  ask(one, "PUBLISH news hello");
  print_next(other);

  redisFree(one);
  redisFree(other);
  return 0;
}
