package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reconsole/reconsole/sources/internal/remote"
)

// program runs the user's own git: never through a shell, and never with a prompt.
type program struct {
	env      remote.Env
	input    string
	settings [][2]string // passed in the environment, which other users cannot see
	progress func(string)
	// messages, if set, gets git's standard error, which has the server's words.
	messages *string
}

// programError holds what git wrote before it failed.
type programError struct{ words string }

func (e *programError) Error() string { return e.words }

func (p program) run(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(p.env.Timeout, func() { cancel(os.ErrDeadlineExceeded) })
	defer watchdog.Stop()
	alive := func() { watchdog.Reset(p.env.Timeout) }
	stdout, stderr := &output{alive: alive}, &output{alive: alive, progress: p.progress, told: time.Now()}

	command := exec.CommandContext(ctx, "git", args...)
	command.Env, command.WaitDelay = p.environment(), time.Second
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(p.input), stdout, stderr
	detach(command)
	err := command.Run()
	if p.messages != nil {
		*p.messages = stderr.text.String()
	}
	if _, failed := errors.AsType[*exec.ExitError](err); ctx.Err() != nil && err != nil {
		return "", context.Cause(ctx)
	} else if failed {
		words := stderr.text.String()
		return "", &programError{words[strings.LastIndex(strings.ReplaceAll(words, "\r\n", " \n"), "\r")+1:]}
	} else if errors.Is(err, exec.ErrWaitDelay) {
		err = nil // a shared SSH connection outlives git and keeps its pipes
	}
	return stdout.text.String(), err
}

func (p program) environment() []string {
	// Drop the variables that point git at a repository. They are set when a Git hook has started us.
	variables := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains([]string{"GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE", "GIT_ASKPASS", "SSH_ASKPASS"}, name)
	})
	variables = append(variables, "GIT_DIR="+os.DevNull, "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GCM_INTERACTIVE=never",
		"SSH_ASKPASS_REQUIRE=never", "GIT_ALLOW_PROTOCOL=http:https:ssh:git", "LC_ALL=C")
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for _, setting := range p.settings {
		variables = append(variables, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, setting[1]))
		count++
	}
	return append(variables, "GIT_CONFIG_COUNT="+strconv.Itoa(count))
}

type output struct {
	text     bytes.Buffer
	alive    func()
	progress func(string)
	told     time.Time
}

func (o *output) Write(p []byte) (int, error) {
	o.alive()
	if o.progress != nil && time.Since(o.told) >= time.Second {
		o.told = time.Now()
		line, _, _ := strings.Cut(string(p), "\r")
		o.progress(remote.Scrub(line))
	}
	if o.text.Len() > maxAdvertisement {
		return 0, errors.New("git wrote too much")
	}
	return o.text.Write(p)
}
