package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
)

// A testBroker keeps its port and its data across a restart.
type testBroker struct {
	address     string
	start, stop func()
}

// startBroker starts real Kafka if KAFKA_LIBS names a folder of its jars, and kfake otherwise.
func startBroker(t *testing.T) *testBroker {
	port := freePort(t)
	b := &testBroker{address: fmt.Sprint("127.0.0.1:", port)}
	if libs := os.Getenv("KAFKA_LIBS"); libs != "" {
		b.useKafka(t, filepath.Join(libs, "*"))
	} else {
		b.useKfake(t, port)
	}
	b.start()
	t.Cleanup(func() { b.stop() })
	return b
}

func (b *testBroker) useKfake(t *testing.T, port int) {
	dir := t.TempDir()
	b.start = func() {
		cluster, err := kfake.NewCluster(kfake.Ports(port), kfake.DataDir(dir))
		must(t, err)
		b.stop = cluster.Close
	}
}

const kafkaProperties = `process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:%[2]d
listeners=PLAINTEXT://%[1]s,CONTROLLER://127.0.0.1:%[2]d
advertised.listeners=PLAINTEXT://%[1]s
controller.listener.names=CONTROLLER
log.dirs=%[3]s
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
group.initial.rebalance.delay.ms=0
broker.session.timeout.ms=4000
broker.heartbeat.interval.ms=500
`

func (b *testBroker) useKafka(t *testing.T, classPath string) {
	dir := t.TempDir()
	properties := filepath.Join(dir, "server.properties")
	text := fmt.Sprintf(kafkaProperties, b.address, freePort(t), filepath.ToSlash(filepath.Join(dir, "data")))
	must(t, os.WriteFile(properties, []byte(text), 0o644))
	java := func(args ...string) *exec.Cmd {
		return exec.Command("java", append([]string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", classPath}, args...)...)
	}
	output, err := java("kafka.tools.StorageTool", "format", "-t", "c2NoZWR0YXgtZXhhbXBsZQ", "-c", properties).CombinedOutput()
	if err != nil {
		t.Fatalf("format Kafka's storage: %v\n%s", err, output)
	}
	b.start = func() {
		kafka := startProcess(t, java("kafka.Kafka", properties))
		b.stop = kafka.kill
		eventually(t, "Kafka answers", func() bool {
			kafka.mustBeRunning(t)
			client, err := connect(t.Context(), []string{b.address})
			if err != nil {
				return false
			}
			defer client.Close()
			metadata, err := kadm.NewClient(client).BrokerMetadata(t.Context())
			return err == nil && len(metadata.Brokers) > 0
		})
	}
}

func (b *testBroker) admin(t *testing.T) *kadm.Client {
	client, err := connect(t.Context(), []string{b.address})
	must(t, err)
	t.Cleanup(client.Close)
	return kadm.NewClient(client)
}

// A process is killed at the end of its test, at the latest.
type process struct {
	cmd    *exec.Cmd
	output string // the file that has its stdout and stderr
	exited chan struct{}
}

func startProcess(t *testing.T, cmd *exec.Cmd) *process {
	output, err := os.CreateTemp(t.TempDir(), "output")
	must(t, err)
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	must(t, cmd.Start())
	p := &process{cmd, output.Name(), make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.kill()
		if t.Failed() {
			t.Logf("%v printed:\n%s", cmd.Args, p.printed())
		}
	})
	return p
}

func (p *process) printed() string {
	text, _ := os.ReadFile(p.output)
	return string(text)
}

// kill is kill -9.
func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have gone already
	<-p.exited
}

func (p *process) mustBeRunning(t *testing.T) {
	t.Helper()
	select {
	case <-p.exited:
		t.Fatalf("%v ended early: %v", p.cmd.Args, p.cmd.ProcessState)
	default:
	}
}

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for !holds() {
		if ctx.Err() != nil {
			t.Fatal("gave up waiting until ", what)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
