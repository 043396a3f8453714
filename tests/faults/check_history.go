// Reads a history of Redis commands from stdin, one JSON object each, and has Porcupine decide whether it is
// linearizable. Exits with 0 only if it is: running out of time is a failure.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"sort"
	"time"

	"github.com/anishathalye/porcupine"
)

// Values are whole numbers above zero, and zero is an absent key.
type command struct {
	Client int
	// "get", "set", "swap" (SET with GET), "incr" or "del".
	Name     string
	Key      string
	Argument int64
	// "ok"; "maybe", which takes effect at any time after its call, or never; or "never".
	Outcome string
	Reply   int64
	Call    int64
	Return  int64
}

// What one Redis would hold afterwards, and reply.
func execute(held int64, sent command) (next int64, reply int64) {
	switch sent.Name {
	case "get":
		return held, held
	case "set":
		return sent.Argument, 0
	case "swap":
		return sent.Argument, held
	case "incr":
		return held + 1, held + 1
	case "del":
		if held != 0 {
			return 0, 1
		}
		return 0, 0
	}
	panic("unknown command " + sent.Name)
}

var oneKey = porcupine.Model{
	Init: func() interface{} { return int64(0) },
	Step: func(state, input, _ interface{}) (bool, interface{}) {
		sent := input.(command)
		next, reply := execute(state.(int64), sent)
		return sent.Outcome == "maybe" || reply == sent.Reply, next
	},
}

// Linearizability is local, so each key is checked alone.
func readByKey(input io.Reader) (map[string][]porcupine.Operation, error) {
	histories := map[string][]porcupine.Operation{}
	decoder := json.NewDecoder(input)
	decoder.DisallowUnknownFields()
	for {
		var sent command
		if err := decoder.Decode(&sent); err == io.EOF {
			return histories, nil
		} else if err != nil {
			return nil, err
		}
		operation := porcupine.Operation{ClientId: sent.Client, Input: sent, Call: sent.Call, Return: sent.Return}
		switch {
		case sent.Outcome == "never", sent.Outcome == "maybe" && sent.Name == "get":
			continue
		case sent.Outcome == "maybe":
			// Taking effect after everything else is the same as never.
			operation.Return = math.MaxInt64
		case sent.Outcome != "ok":
			return nil, fmt.Errorf("unknown outcome %q", sent.Outcome)
		}
		histories[sent.Key] = append(histories[sent.Key], operation)
	}
}

func fail(format string, arguments ...interface{}) {
	fmt.Printf(format+"\n", arguments...)
	os.Exit(1)
}

func main() {
	patience := flag.Duration("timeout", time.Minute, "for each key")
	flag.Parse()
	histories, err := readByKey(os.Stdin)
	if err != nil {
		fail("cannot read the history: %v", err)
	}
	if len(histories) == 0 {
		fail("the history is empty")
	}
	for key, history := range histories {
		switch porcupine.CheckOperationsTimeout(oneKey, history, *patience) {
		case porcupine.Unknown:
			fail("timed out on the %d commands of key %s", len(history), key)
		case porcupine.Illegal:
			sort.Slice(history, func(one, other int) bool { return history[one].Call < history[other].Call })
			for _, operation := range history {
				fmt.Printf("%+v\n", operation.Input)
			}
			fail("not linearizable: key %s", key)
		}
	}
	fmt.Println("linearizable")
}
