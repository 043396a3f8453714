// Uses go-redis as an application would, in RESP2 and RESP3. Its arguments are the addresses of two nodes.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"reflect"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

var ctx = context.Background()

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func expect[T any](command interface{ Result() (T, error) }, wanted T) {
	got, err := command.Result()
	must(err)
	if !reflect.DeepEqual(got, wanted) {
		log.Panicf("%v: wanted %v", command, wanted)
	}
}

func expectError(err, wanted error) {
	if !errors.Is(err, wanted) {
		log.Panicf("got %v, wanted %v", err, wanted)
	}
}

func dataTypes(one, other *redis.Client) {
	must(one.Set(ctx, "text", "a\x00b", time.Hour).Err())
	expect[string](other.Get(ctx, "text"), "a\x00b")
	expect[bool](other.Persist(ctx, "text"), true)
	expectError(other.Get(ctx, "absent").Err(), redis.Nil)
	must(one.HSet(ctx, "hash", "a", 1, "b", 2).Err())
	expect[map[string]string](other.HGetAll(ctx, "hash"), map[string]string{"a": "1", "b": "2"})
	must(one.SAdd(ctx, "set", 3, 1, 2).Err())
	expect[[]string](other.Sort(ctx, "set", &redis.Sort{Order: "DESC"}), []string{"3", "2", "1"})
	scored := []redis.Z{{Score: 0.1, Member: "low"}, {Score: 7, Member: "high"}}
	must(one.ZAdd(ctx, "scores", scored...).Err())
	expect[[]redis.Z](other.ZRangeWithScores(ctx, "scores", 0, -1), scored)
	expect[[]redis.Z](other.ZPopMax(ctx, "scores"), scored[1:])
}

func pipelineAndScan(one, other *redis.Client) {
	_, err := one.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for number := 0; number < 2000; number++ {
			pipe.SAdd(ctx, "many", number)
		}
		return nil
	})
	must(err)
	seen := map[string]bool{}
	scan := other.SScan(ctx, "many", 0, "", 100).Iterator()
	for scan.Next(ctx) {
		seen[scan.Val()] = true
	}
	must(scan.Err())
	if len(seen) != 2000 {
		log.Panicf("the scan met %d members", len(seen))
	}
}

func increment(tx *redis.Tx) error {
	count, err := tx.Get(ctx, "count").Int()
	if err != nil {
		return err
	}
	_, err = tx.TxPipelined(ctx, func(pipe redis.Pipeliner) error { return pipe.Set(ctx, "count", count+1, 0).Err() })
	return err
}

func transactions(one, other *redis.Client) {
	must(one.Set(ctx, "count", 0, 0).Err())
	var workers sync.WaitGroup
	for _, client := range []*redis.Client{one, other, one, other} {
		workers.Add(1)
		go func(client *redis.Client) {
			defer workers.Done()
			for done := 0; done < 10; {
				if err := client.Watch(ctx, increment, "count"); err == nil {
					done++
				} else {
					expectError(err, redis.TxFailedErr)
				}
			}
		}(client)
	}
	workers.Wait()
	expect[string](one.Get(ctx, "count"), "40")
}

func blockingPop(one, other *redis.Client) {
	popped := make(chan *redis.StringSliceCmd)
	go func() { popped <- other.BLPop(ctx, time.Minute, "nothing", "jobs") }()
	// Either order must work. This makes it likely that the pop waits.
	time.Sleep(50 * time.Millisecond)
	must(one.RPush(ctx, "jobs", "first", "second").Err())
	expect[[]string](<-popped, []string{"jobs", "first"})
}

func publishing(one, other *redis.Client) {
	subscription := other.PSubscribe(ctx, "news.*")
	defer subscription.Close()
	_, err := subscription.Receive(ctx)
	must(err)
	must(one.Publish(ctx, "news.today", "hello").Err())
	message, err := subscription.ReceiveMessage(ctx)
	must(err)
	if message.Channel != "news.today" || message.Payload != "hello" {
		log.Panic(message)
	}
}

func scripts(one, other *redis.Client) {
	must(one.ScriptFlush(ctx).Err())
	script := redis.NewScript("return {redis.call('incrby', KEYS[1], ARGV[1]), 'done'}")
	expect[any](script.Run(ctx, one, []string{"sum"}, 5), []any{int64(5), "done"})
	expect[any](script.EvalSha(ctx, other, []string{"sum"}, 2), []any{int64(7), "done"})
}

func main() {
	for _, protocol := range []int{2, 3} {
		connect := func(address string) *redis.Client {
			return redis.NewClient(&redis.Options{
				Addr: address, Protocol: protocol, DB: protocol, MaxRetries: -1, ReadTimeout: time.Minute,
			})
		}
		one, other := connect(os.Args[1]), connect(os.Args[2])
		for _, use := range []func(one, other *redis.Client){
			dataTypes, pipelineAndScan, transactions, blockingPop, publishing, scripts,
		} {
			use(one, other)
		}
		must(one.Close())
		must(other.Close())
	}
}
