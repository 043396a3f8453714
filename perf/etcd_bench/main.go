// Loads etcd through its own gRPC client, with the loops of `sherd bench`, and prints one run in that command's JSON.
//
// A request counts if it was due inside the window, however late it ends. In the open loop its latency runs from the
// time at which it was scheduled. The first line on stderr says that the load begins.
package main

import (
	"context"
	cryptorand "crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// etcd refuses requests once 5,000 await being applied. Past this many, a request waits here, and the wait counts.
const mostOutstanding = 4096

var (
	addresses   = flag.String("address", "", "IP:PORT,... among which etcd's client spreads the requests")
	valueBytes  = flag.Int("sizes", 50, "the size of a value")
	rate        = flag.Float64("rate", 0, "Poisson arrivals a second; without it, a closed loop")
	connections = flag.Int("connections", 10, "clients, each with connections of its own")
	pipeline    = flag.Int("pipeline", 1, "in the closed loop, the requests outstanding on each client")
	reads       = flag.Int("reads", 0, "the percentage of linearizable Gets among the Puts; with any, the keys are filled first")
	keys        = flag.Int("keys", 10000, "how many keys to choose from")
	ramp        = flag.Duration("ramp", time.Second, "load before the window, not counted")
	window      = flag.Duration("duration", 5*time.Second, "the window")
	timeout     = flag.Duration("timeout", 10*time.Second, "the longest that a request, and so the drain, may take")
	interval    = flag.Duration("interval", 100*time.Millisecond, "the step of the timeline")
)

var (
	errUnsent     = errors.New("due, but never sent")
	errWrongValue = errors.New("a Get found no value of the size that was written")
)

// Times are from the start of the ramp.
type outcome struct {
	due, lag, ended time.Duration
	err             error
}

type load struct {
	clients  []*clientv3.Client
	value    string
	start    time.Time
	drain    context.Context
	pending  sync.WaitGroup
	lock     sync.Mutex
	outcomes []outcome
}

func (l *load) now() time.Duration { return time.Since(l.start) }

func (l *load) record(due, lag time.Duration, err error) {
	ended := l.now()
	l.lock.Lock()
	defer l.lock.Unlock()
	l.outcomes = append(l.outcomes, outcome{due, lag, ended, err})
}

func keyName(number int) string { return fmt.Sprintf("etcd-bench:%021d", number) }

func (l *load) request(client *clientv3.Client) error {
	patience, cancel := context.WithTimeout(l.drain, *timeout)
	defer cancel()
	key := keyName(rand.Intn(*keys))
	if rand.Intn(100) >= *reads {
		_, err := client.Put(patience, key, l.value)
		return err
	}
	found, err := client.Get(patience, key)
	if err == nil && (len(found.Kvs) != 1 || len(found.Kvs[0].Value) != len(l.value)) {
		return errWrongValue
	}
	return err
}

func fill(client *clientv3.Client, value string) error {
	// etcd takes at most 128 operations, and 1.5 MiB, in a transaction.
	most := 1 + 100*1024/(len(value)+1024)
	for first := 0; first < *keys; first += most {
		var puts []clientv3.Op
		for number := first; number < first+most && number < *keys; number++ {
			puts = append(puts, clientv3.OpPut(keyName(number), value))
		}
		patience, cancel := context.WithTimeout(context.Background(), *timeout)
		_, err := client.Txn(patience).Then(puts...).Commit()
		cancel()
		if err != nil {
			return fmt.Errorf("cannot fill the keys: %w", err)
		}
	}
	return nil
}

func (l *load) closedLoop() {
	for caller := 0; caller < len(l.clients)**pipeline; caller++ {
		l.pending.Add(1)
		go func(client *clientv3.Client) {
			defer l.pending.Done()
			for sent := l.now(); sent < *ramp+*window; sent = l.now() {
				l.record(sent, 0, l.request(client))
			}
		}(l.clients[caller%len(l.clients)])
	}
}

// Go's own timers wake up to a millisecond late, which would be charged to etcd.
func (l *load) sleepUntil(due time.Duration) {
	for left := due - l.now(); left > 0; left = due - l.now() {
		pause := syscall.NsecToTimespec(int64(left))
		_ = syscall.Nanosleep(&pause, nil) // If a signal cuts it short, the loop sleeps again.
	}
}

func (l *load) openLoop() {
	runtime.LockOSThread()
	arrivals := rand.New(rand.NewSource(1))
	gap := func() time.Duration { return time.Duration(arrivals.ExpFloat64() / *rate * float64(time.Second)) }
	room := make(chan struct{}, mostOutstanding)
	// Waiting for room is the server's lateness, and not the generator's.
	var heldUntil time.Duration
	for due, turn := gap(), 0; due < *ramp+*window; due, turn = due+gap(), turn+1 {
		if float64(due) < arrivals.Float64()*float64(*ramp/2) {
			continue // The rate climbs evenly through the first half of the ramp.
		}
		l.sleepUntil(due)
		if l.now() > *ramp+*window+*timeout/2 {
			l.record(due, 0, errUnsent)
			continue
		}
		full := len(room) == cap(room)
		room <- struct{}{}
		if full {
			heldUntil = l.now()
		}
		free := due
		if heldUntil > due {
			free = heldUntil
		}
		l.pending.Add(1)
		go func(client *clientv3.Client, due time.Duration) {
			defer l.pending.Done()
			lag := l.now() - free
			l.record(due, lag, l.request(client))
			<-room
		}(l.clients[turn%len(l.clients)], due)
	}
}

// A read on each client opens its connection before the clock starts.
func connect() ([]*clientv3.Client, error) {
	patience, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	var clients []*clientv3.Client
	for len(clients) < *connections {
		client, err := clientv3.New(clientv3.Config{Endpoints: strings.Split(*addresses, ","), Logger: zap.NewNop()})
		if err == nil {
			_, err = client.Get(patience, "etcd-bench", clientv3.WithSerializable())
		}
		if err != nil {
			return nil, fmt.Errorf("no etcd answers at %s: %w", *addresses, err)
		}
		clients = append(clients, client)
	}
	return clients, nil
}

func run() error {
	flag.Parse()
	if *addresses == "" || flag.NArg() > 0 {
		return errors.New("give --address IP:PORT, and nothing but flags")
	}
	if *valueBytes < 1 || *connections < 1 || *keys < 1 || *window <= 0 || *timeout <= 0 || *interval <= 0 {
		return errors.New("--sizes, --connections, --keys, --duration, --timeout and --interval must be above zero")
	}
	if !(*rate >= 0 && *rate <= 1e7) || *ramp < 0 {
		return errors.New("--rate must be from 0 to 10,000,000, and --ramp must not be negative")
	}
	if *pipeline < 1 || *reads < 0 || *reads > 100 {
		return errors.New("--pipeline must be above zero, and --reads from 0 to 100")
	}
	value := make([]byte, *valueBytes)
	if _, err := cryptorand.Read(value); err != nil {
		return err
	}
	clients, err := connect()
	if err == nil && *reads > 0 {
		err = fill(clients[0], string(value))
	}
	if err != nil {
		return err
	}

	fmt.Fprintln(os.Stderr, "Loading", *addresses)
	drain, cancel := context.WithTimeout(context.Background(), *ramp+*window+*timeout)
	defer cancel()
	l := &load{clients: clients, value: string(value), start: time.Now(), drain: drain}
	if *rate > 0 {
		l.openLoop()
	} else {
		l.closedLoop()
	}
	l.pending.Wait()
	return json.NewEncoder(os.Stdout).Encode(object{"runs": []object{summarize(l.start, l.outcomes)}})
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "etcd_bench:", err)
		os.Exit(1)
	}
}
