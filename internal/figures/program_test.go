package figures

import (
	"bufio"
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/reconsole/reconsole/internal/testenv"
)

const webhookSecret = "figures"

// binary is the built program.
var binary string

func command(kubeconfig, cache string, args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "XDG_CACHE_HOME="+cache, "RECONSOLE_WEBHOOK_SECRET="+webhookSecret)
	return cmd
}

// timed runs a command that must exit with 0.
func timed(b testing.TB, cmd *exec.Cmd) time.Duration {
	began := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %v\n%.2000s", cmd.Args, err, output)
	}
	return time.Since(began)
}

func median(count int, measure func(int) time.Duration) time.Duration {
	times := make([]time.Duration, count)
	for i := range times {
		times[i] = measure(i)
	}
	slices.Sort(times)
	return times[count/2]
}

// runner is `reconsole run`, followed through its log.
type runner struct {
	*exec.Cmd
	stop func()

	mu      sync.Mutex
	address string
	began   time.Time
	created []time.Duration
	byApp   map[string]int
}

func run(b *testing.B, f *fleet, kubeconfig string) *runner {
	r := &runner{Cmd: command(kubeconfig, b.TempDir(), "run", f.definitions, "--log-format", "json", "--listen", "127.0.0.1:0"), byApp: map[string]int{}}
	log, err := r.StderrPipe()
	must(b, err)
	r.began = time.Now()
	must(b, r.Start())
	r.stop = sync.OnceFunc(func() { must(b, errors.Join(r.Process.Signal(syscall.SIGTERM), r.Wait())) })
	b.Cleanup(r.stop)
	go func() {
		for lines := bufio.NewScanner(log); lines.Scan(); {
			var entry struct{ Msg, App, Address string }
			_ = json.Unmarshal(lines.Bytes(), &entry)
			r.mu.Lock()
			switch entry.Msg {
			case "listening":
				r.address = entry.Address
			case "created":
				r.created = append(r.created, time.Since(r.began))
				r.byApp[entry.App]++
			}
			r.mu.Unlock()
		}
	}()
	return r
}

// untilCreated is the time from the start to the creation of so many objects.
func (r *runner) untilCreated(b *testing.B, count int) (took time.Duration) {
	for step := min(count, 1000); ; step = min(count, step+1000) {
		testenv.Eventually(b, fmt.Sprint(step, " objects"), func() bool {
			r.mu.Lock()
			defer r.mu.Unlock()
			if len(r.created) >= step {
				took = r.created[step-1]
			}
			return len(r.created) >= step
		})
		if step == count {
			return took
		}
	}
}

func (r *runner) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.created)
}

func (r *runner) finished(apps []string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(apps), func(app string) bool { return r.byApp[app+"/"+app] < objectsPerApp })
}

// settled waits until every app's record has been closed, and returns the requests so far.
func (f *fleet) settled(b *testing.B) (requests []testenv.Request) {
	testenv.Eventually(b, "every record", func() bool {
		requests = f.Requests(b, f.user)
		closed := map[string]bool{}
		for _, request := range requests {
			if request.Verb == "update" && request.Resource == "configmaps" {
				closed[request.Name] = true
			}
		}
		return len(closed) == len(f.apps)
	})
	return requests
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+)`)

func (r *runner) peakMiB(b *testing.B) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.Process.Pid))
	must(b, err)
	kib, err := strconv.ParseFloat(string(highWaterMark.FindSubmatch(status)[1]), 64)
	must(b, err)
	return kib / 1024
}

// push sends the webhook with which GitHub announces a commit.
func (r *runner) push(b *testing.B, repository string) {
	body := fmt.Appendf(nil, `{"ref":"refs/heads/main","repository":{"clone_url":%q}}`, repository)
	signature := hmac.New(sha256.New, []byte(webhookSecret))
	signature.Write(body)
	r.mu.Lock()
	request, err := http.NewRequest(http.MethodPost, "http://"+r.address+"/webhook", bytes.NewReader(body))
	r.mu.Unlock()
	must(b, err)
	request.Header.Set("X-GitHub-Event", "push")
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", signature.Sum(nil)))
	response, err := http.DefaultClient.Do(request)
	must(b, err)
	defer response.Body.Close()
	if response.StatusCode >= 300 {
		b.Fatalf("the webhook was answered with %s", response.Status)
	}
}
