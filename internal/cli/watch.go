package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/format/plain"
	"github.com/schedtax/schedtax/internal/watch"
	"github.com/schedtax/schedtax/internal/watch/store"
	"github.com/schedtax/schedtax/internal/watch/web"
)

const megabyte = 1_000_000

type watchFlags struct {
	watch.Options
	access                      *accessFlags
	listen, store, passwordFile string
	budgetPercent               float64
	maxMB                       int32
	maxAge                      string
}

func newWatchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch [flags] --store DIR (--all | --pid ID... | URL...)",
		Short: "Sample services all the time, so that you can ask about the past",
		Long: `Sample Go processes at a low rate for as long as this command runs, and keep the
results in a folder, the store. Afterwards, 'schedtax history' lists what
happened when, and 'schedtax report --since' reports on any stretch of time.

--pid and --all need Linux, and root or the capabilities CAP_PERFMON and
CAP_SYS_PTRACE. They change nothing in the processes. A pprof address needs no
privilege, and also shows how long requests are held up.

While it runs, it serves reports at /, Prometheus metrics at /metrics, and
profiles for Pyroscope and Parca. On an address other than localhost, everything
but the metrics needs --password-file.`,
		Example: `  sudo schedtax watch --store /var/lib/schedtax --all
  sudo schedtax watch --store /var/lib/schedtax --pid 22320
  schedtax watch --store ./store localhost:6060`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	f := &watchFlags{access: addAccessFlags(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&f.store, "store", "", "keep the evidence in `DIR`, which must be new, empty or a store")
	flags.StringVar(&f.listen, "listen", "localhost:9470",
		"serve pages and metrics on this `ADDRESS`; a bare port means localhost")
	flags.IntSliceVar(&f.PIDs, "pid", nil, "watch the Go process with this `ID`, and its restarts; may be repeated")
	flags.BoolVar(&f.All, "all", false, "watch every Go process on this machine")
	flags.Float64Var(&f.budgetPercent, "budget", 2, "use at most this `PERCENT` of one CPU")
	flags.DurationVar(&f.Interval, "interval", 10*time.Second, "store a busy process's evidence this often")
	flags.Int32Var(&f.maxMB, "max-mb", 500, "keep the store under `N` megabytes")
	flags.StringVar(&f.maxAge, "max-age", "14d", "delete evidence that is older than this `DURATION`")
	flags.StringVar(&f.passwordFile, "password-file", "", "ask for the password in `FILE` on everything but /metrics")
	flags.StringArrayVar(&f.SourceDirs, "source", nil, "look for the programs' source in `DIR`; may be repeated")
	cmd.RunE = f.run
	return cmd
}

func (f *watchFlags) check(args []string) (limits store.Limits, err error) {
	limits.Size = int64(f.maxMB) * megabyte
	limits.Age, err = store.ParseDuration(f.maxAge)
	switch {
	case f.store == "":
		return limits, usageErrorf("name a folder for the evidence, as in --store /var/lib/schedtax")
	case !f.All && len(f.PIDs) == 0 && len(args) == 0:
		return limits, usageErrorf("say what to watch: --all, --pid ID, or a pprof address such as localhost:6060")
	case slices.ContainsFunc(f.PIDs, func(pid int) bool { return pid <= 0 }):
		return limits, usageErrorf("--pid takes a process id, such as 22320")
	case err != nil || limits.Age <= 0:
		return limits, usageErrorf("--max-age takes a duration above zero, such as 12h or 14d")
	case limits.Size < store.SmallestSize:
		return limits, usageErrorf("--max-mb must be 1 or more")
	case !(f.budgetPercent >= 0.1 && f.budgetPercent <= 100):
		return limits, usageErrorf("--budget must be from 0.1 to 100, as a percentage of one CPU")
	case f.Interval < time.Second || f.Interval > time.Minute:
		return limits, usageErrorf("--interval must be from 1s to 1m")
	}
	f.Budget = f.budgetPercent / 100
	if f.Access, err = f.access.parse(); err != nil {
		return limits, err
	}
	if len(args) > 0 {
		f.Addresses, err = parseTargets(args)
	}
	return limits, cmp.Or(err, checkSourceDirs(f.SourceDirs))
}

func (f *watchFlags) password() (string, error) {
	if f.passwordFile == "" {
		return "", nil
	}
	file, err := os.Open(f.passwordFile)
	if err != nil {
		return "", fmt.Errorf("--password-file: %w", err)
	}
	defer file.Close()
	const longest = 4096
	content, err := io.ReadAll(plain.Text(io.LimitReader(file, longest)))
	password := strings.TrimSpace(string(content))
	if err != nil || password == "" || strings.ContainsAny(password, "\r\n") {
		return "", fmt.Errorf("--password-file %s must hold the password alone, on one line", f.passwordFile)
	}
	return password, nil
}

// listenOn takes an address with no host to mean localhost, since serving the network must be asked for.
func listenOn(ctx context.Context, address string) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") {
		address = "localhost" + address
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; give --listen a free address, such as localhost:9471", err)
	}
	return listener, nil
}

func (f *watchFlags) run(cmd *cobra.Command, args []string) error {
	limits, err := f.check(args)
	if err != nil {
		return err
	}
	password, err := f.password()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), stopSignals...)
	defer stop()
	listener, err := listenOn(ctx, f.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	writer, err := store.Create(f.store, limits)
	if err != nil {
		return err
	}
	defer writer.Close()
	// The watcher needs a fraction of one CPU, and more Ps would only spend its budget on waking threads.
	runtime.GOMAXPROCS(1)
	f.Log = log.New(cmd.ErrOrStderr(), "schedtax: ", log.LstdFlags|log.Lmsgprefix)
	watcher, err := watch.New(f.Options, writer)
	if err != nil {
		return err
	}
	pages := &web.Server{
		Store: writer, Metrics: watcher.Metrics(), SourceDirs: f.SourceDirs, Password: password,
		Loopback: listener.Addr().(*net.TCPAddr).IP.IsLoopback(), HasCPUToSpare: watcher.HasCPUToSpare,
	}
	if pages.Loopback || password != "" {
		f.Log.Printf("serving reports and /metrics at http://%s", listener.Addr())
	} else {
		f.Log.Printf("serving only /metrics at http://%s; the reports need --password-file on this address",
			listener.Addr())
	}
	return serveAndWatch(ctx, listener, pages.Handler(), watcher)
}

func serveAndWatch(ctx context.Context, listener net.Listener, handler http.Handler, watcher *watch.Watcher) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute}
	defer server.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	failure := make(chan error, 1)
	go func() {
		failure <- server.Serve(listener)
		stop()
	}()
	watcher.Run(ctx)
	select {
	case err := <-failure:
		return fmt.Errorf("the server has failed: %w", err)
	default:
		return nil
	}
}
