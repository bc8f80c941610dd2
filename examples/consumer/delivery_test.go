package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

const (
	beConsumer    = "BE_CONSUMER" // makes the test binary act as the program
	topicMessages = 6000
	slowRate      = 40 // too slow to finish the topic while a test waits
	fastRate      = 3000
)

func TestMain(m *testing.M) {
	serveIfChild()
	if os.Getenv(beConsumer) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// A scenario is a filled topic, a group of the same name, and the members' logs.
type scenario struct {
	*testing.T
	broker *testBroker
	admin  *kadm.Client
	name   string
	dirs   []string
}

func newScenario(t *testing.T, broker *testBroker) *scenario {
	s := &scenario{T: t, broker: broker, admin: broker.admin(t), name: strings.ReplaceAll(t.Name(), "/", ".")}
	s.produce()
	return s
}

func (s *scenario) produce() {
	args := []string{"-brokers", s.broker.address, "-topic", s.name, "-produce", "-messages", fmt.Sprint(topicMessages)}
	must(s.T, run(s.Context(), args, io.Discard, io.Discard))
}

func (s *scenario) newDir() string {
	s.dirs = append(s.dirs, s.TempDir())
	return s.dirs[len(s.dirs)-1]
}

func (s *scenario) join(variant, dir string, rate int) *process {
	cmd := exec.Command(os.Args[0], "-variant", variant, "-brokers", s.broker.address,
		"-topic", s.name, "-group", s.name, "-out", dir, "-rate", fmt.Sprint(rate))
	cmd.Env = append(os.Environ(), beConsumer+"=1")
	return startProcess(s.T, cmd)
}

// committed returns the group's offset in each partition, and their sum.
func (s *scenario) committed() (offsets map[int32]int64, sum int64) {
	var responses kadm.OffsetResponses
	eventually(s.T, "the coordinator answers", func() bool {
		var err error
		responses, err = s.admin.FetchOffsets(s.Context(), s.name)
		return err == nil && responses.Error() == nil || errors.Is(err, kerr.GroupIDNotFound)
	})
	offsets = map[int32]int64{}
	responses.Each(func(o kadm.OffsetResponse) {
		offsets[o.Partition] = max(o.At, 0)
		sum += max(o.At, 0)
	})
	return offsets, sum
}

func (s *scenario) waitForCommits(atLeast int64) {
	eventually(s.T, fmt.Sprint(atLeast, " messages are committed"), func() bool {
		_, sum := s.committed()
		return sum >= atLeast
	})
}

type position struct {
	partition int32
	offset    int64
}

// logged counts the lines that a plugin has on disk for each message.
func (s *scenario) logged(plugin string, dirs ...string) map[position]int {
	seen := map[position]int{}
	for _, dir := range dirs {
		text, err := os.ReadFile(filepath.Join(dir, plugin+".log"))
		if !os.IsNotExist(err) {
			must(s.T, err)
		}
		for line := range strings.Lines(string(text)) {
			var at position
			var result string
			if !strings.HasSuffix(line, "\n") {
				continue // cut short, or still being written
			}
			if _, err := fmt.Sscanf(line, "%d %d %s\n", &at.partition, &at.offset, &result); err != nil {
				s.Fatalf("%s logged %q: %v", plugin, line, err)
			}
			seen[at]++
		}
	}
	return seen
}

// checkLogs fails unless every committed message is on disk for every plugin.
// It returns how many lines are repeats.
func (s *scenario) checkLogs() (repeats int) {
	s.Helper()
	offsets, _ := s.committed()
	for _, task := range tasks {
		seen := s.logged(task.name, s.dirs...)
		for partition, end := range offsets {
			for offset := range end {
				lines := seen[position{partition, offset}]
				if lines == 0 {
					s.Fatalf("partition %d offset %d is committed, but %s has not logged it", partition, offset, task.name)
				}
				repeats += lines - 1
			}
		}
	}
	return repeats
}

func TestDelivery(t *testing.T) {
	broker := startBroker(t)
	for _, variant := range []string{"naive", "lean"} {
		for name, test := range map[string]func(*scenario, string){
			"kill": survivesKill, "rebalance": survivesRebalance, "stuck": holdsOffsetsForAStuckPlugin, "unwritable": stopsWhenAPluginCannotWrite,
		} {
			t.Run(name+"-"+variant, func(t *testing.T) {
				t.Parallel()
				test(newScenario(t, broker), variant)
			})
		}
	}
	t.Run("scratch", func(t *testing.T) {
		t.Parallel()
		var stdout strings.Builder
		must(t, run(t.Context(), []string{"-brokers", broker.address, "-messages", "500"}, &stdout, io.Discard))
		if !strings.Contains(stdout.String(), "billing: 500 messages") {
			t.Errorf("printed %q", stdout.String())
		}
		eventually(t, "the scratch topic is gone", func() bool {
			topics, err := broker.admin(t).ListTopics(t.Context())
			return err == nil && !strings.Contains(fmt.Sprint(topics.Names()), "schedtax-example")
		})
	})
	t.Run("missing-topic", func(t *testing.T) {
		err := run(t.Context(), []string{"-brokers", broker.address, "-topic", "nonesuch"}, io.Discard, io.Discard)
		if err == nil || !strings.Contains(err.Error(), "create it with -produce") {
			t.Errorf("got %v", err)
		}
	})
}

func survivesKill(s *scenario, variant string) {
	dir := s.newDir()
	victim := s.join(variant, dir, slowRate)
	s.waitForCommits(1)
	victim.kill()
	s.checkLogs()
	if _, sum := s.committed(); sum == topicMessages {
		s.Fatal("the kill came too late to test anything")
	}
	s.join(variant, dir, fastRate)
	s.waitForCommits(topicMessages)
	s.checkLogs()
}

func survivesRebalance(s *scenario, variant string) {
	if runtime.GOOS == "windows" {
		s.Skip("cannot interrupt a process")
	}
	first := s.join(variant, s.newDir(), slowRate)
	s.waitForCommits(1)
	dir := s.newDir()
	second := s.join(variant, dir, fastRate)
	eventually(s.T, "the second member has partitions", func() bool { return len(s.logged("audit", dir)) > 0 })
	first.mustBeRunning(s.T)
	must(s.T, first.cmd.Process.Signal(os.Interrupt))
	if <-first.exited; !first.cmd.ProcessState.Success() {
		s.Errorf("the interrupted member ended with %v", first.cmd.ProcessState)
	}
	s.waitForCommits(topicMessages)
	// A member that is starved of CPU may be evicted, and then repeats are right.
	evicted := strings.Contains(first.printed()+second.printed(), "consumer: ")
	if repeats := s.checkLogs(); repeats > 0 && !evicted {
		s.Errorf("an orderly hand-over repeated %d lines", repeats)
	}
}

// consumeWith runs a member in this process, so that the test can tamper with its plugins.
func (s *scenario) consumeWith(ctx context.Context, variant string, plugins []*plugin) error {
	consume := consumeFunc(consumeInBatches)
	if variant == "naive" {
		consume = perMessage{}.consume
	}
	defer func() { _ = closePlugins(plugins) }() // one test has closed a file already
	sub := subscription{brokers: []string{s.broker.address}, topic: s.name, group: s.name, rate: fastRate, total: topicMessages}
	return consumeAs(ctx, consume, sub, plugins, log.New(s.Output(), "", 0))
}

func holdsOffsetsForAStuckPlugin(s *scenario, variant string) {
	const stuckAt = 1000
	plugins, err := openPlugins(s.newDir())
	must(s.T, err)
	stuck, release := context.WithCancel(s.Context())
	defer release()
	var calls atomic.Int64
	plugins[1].do = func(result, message []byte) []byte {
		if calls.Add(1) == stuckAt {
			<-stuck.Done()
		}
		return priceWithTax(result, message)
	}
	done := make(chan error)
	go func() { done <- s.consumeWith(s.Context(), variant, plugins) }()

	eventually(s.T, "the plugin is stuck", func() bool { return calls.Load() == stuckAt })
	time.Sleep(3 * checkpointEvery)
	if _, sum := s.committed(); sum >= stuckAt {
		s.Errorf("%d messages are committed while a plugin is stuck on number %d", sum, stuckAt)
	}
	release()
	must(s.T, <-done)
	s.waitForCommits(topicMessages)
	s.checkLogs()
}

func stopsWhenAPluginCannotWrite(s *scenario, variant string) {
	plugins, err := openPlugins(s.newDir())
	must(s.T, err)
	must(s.T, plugins[0].file.Close()) // every write now fails
	if err := s.consumeWith(s.Context(), variant, plugins); err == nil || !strings.Contains(err.Error(), "plugin audit") {
		s.Errorf("got %v, want the plugin's error", err)
	}
	if _, sum := s.committed(); sum != 0 {
		s.Errorf("%d messages are committed that a plugin could not write", sum)
	}
}

func TestBrokerRestart(t *testing.T) {
	broker := startBroker(t)
	s := newScenario(t, broker)
	members := []*process{s.join("lean", s.newDir(), 1000), s.join("naive", s.newDir(), 1000)}
	s.waitForCommits(1)
	broker.stop()
	time.Sleep(2 * checkpointEvery) // so that commits fail
	broker.start()
	s.produce() // these can arrive only through the restarted broker
	s.waitForCommits(2 * topicMessages)
	s.checkLogs()
	for _, member := range members {
		member.mustBeRunning(t)
	}
}
