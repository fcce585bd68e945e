package cli

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconsole/reconsole/engine"
	"github.com/reconsole/reconsole/internal/fault"
)

const (
	webhookSecretVariable = "RECONSOLE_WEBHOOK_SECRET"
	requestTimeout        = 30 * time.Second
	shutdownTimeout       = 5 * time.Second
)

// runner is the run command.
type runner struct {
	*session
	listen, logFormat, logLevel string
}

func runCommand(s *session) *cobra.Command {
	r := &runner{session: s}
	command := &cobra.Command{
		Use:   "run TARGET...",
		Short: "Run the loop without a screen",
		Long: `Drive the automated apps among the targets until SIGTERM or Ctrl+C, logging to standard error.

With --listen, /healthz, /readyz and Prometheus /metrics are served, and push webhooks from
GitHub, GitLab and Bitbucket are taken at /webhook. Webhooks are verified with the secret in
` + webhookSecretVariable + `, and refused without one.`,
		Example: `  reconsole run apps/ --listen :8080 --log-format json
  reconsole run 'https://git.example.com/shop.git//overlays/prod?ref=main' --auto --prune --yes`,
		Args:              someTargets,
		ValidArgsFunction: s.completeTargets,
		RunE:              func(command *cobra.Command, targets []string) error { return r.run(command.Context(), targets) },
	}
	s.bareFlags(command)
	s.contextsFlag(command)
	s.diffFlags(command)
	s.loopFlags(command)
	command.Flags().StringVar(&r.listen, "listen", "", "serve HTTP on this `address`, such as :8080")
	choiceFlag(command, command.Flags(), &r.logFormat, "log-format", "", "the log's format", "text", "json")
	choiceFlag(command, command.Flags(), &r.logLevel, "log-level", "", "the least that is logged", "info", "debug", "warn", "error")
	return command
}

func (r *runner) logger() *slog.Logger {
	levels := map[string]slog.Level{"debug": slog.LevelDebug, "warn": slog.LevelWarn, "error": slog.LevelError}
	options := &slog.HandlerOptions{Level: levels[r.logLevel]}
	if r.logFormat == "json" {
		return slog.New(slog.NewJSONHandler(r.messages.Writer(), options))
	}
	return slog.New(slog.NewTextHandler(r.messages.Writer(), options))
}

func (r *runner) run(ctx context.Context, targets []string) error {
	var listener net.Listener
	if r.listen != "" {
		var err error
		if listener, err = net.Listen("tcp", r.listen); err != nil {
			return refuse("Give --listen a free address, such as :8080.", "%v", err)
		}
	}
	options := r.engineOptions(engine.Headless, targets)
	log := r.logger()
	options.Logger = log
	log.Info("starting", "version", currentVersion())
	e := start(ctx, options)
	defer e.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if listener != nil {
		defer serve(listener, routes(e, log), log, fail)()
	}
	if snapshot, err := loaded(ctx, e); err == nil {
		checkStart(snapshot, log, fail)
	}
	<-ctx.Done()
	var problem *engine.Problem
	if errors.As(context.Cause(ctx), &problem) {
		log.Error("stopping", "error", problem.Error(), "remedy", problem.Remedy)
		return exitFailed
	}
	log.Info("stopping")
	return nil
}

// checkStart stops a runner that has no cluster, or that has no app because of an error that is not temporary.
func checkStart(snapshot *engine.Snapshot, log *slog.Logger, fail func(error)) {
	for _, problem := range snapshot.Problems {
		temporary := slices.Contains([]fault.Cause{fault.Network, fault.RateLimit, fault.Unreachable}, problem.Cause)
		if len(snapshot.Clusters) == 0 || len(snapshot.Apps) == 0 && !temporary {
			fail(problem)
			return
		}
	}
	if len(snapshot.Apps) > 0 && !slices.ContainsFunc(snapshot.Apps, func(app *engine.App) bool { return app.AutoSync }) {
		log.Warn("no app has auto-sync, so nothing is applied unasked; give --auto, or set syncPolicy.automated")
	}
}

func routes(e *engine.Engine, log *slog.Logger) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("/", e.Monitor())
	if secret := os.Getenv(webhookSecretVariable); secret != "" {
		mux.Handle("/webhook", e.Webhook(secret))
	} else {
		log.Warn("webhooks are refused, because " + webhookSecretVariable + " is not set")
		mux.HandleFunc("/webhook", func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "no webhook secret is configured", http.StatusForbidden)
		})
	}
	return mux
}

func serve(listener net.Listener, handler http.Handler, log *slog.Logger, fail func(error)) (stop func()) {
	server := &http.Server{
		Handler: handler, ReadTimeout: requestTimeout, WriteTimeout: requestTimeout,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	log.Info("listening", "address", listener.Addr().String())
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			fail(fault.From(err, ""))
		}
	}()
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			server.Close()
		}
	}
}
