package figures

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/reconsole/reconsole/internal/testenv"
)

// replica is one `reconsole run` after another, with a user and a fault proxy of its own for each cluster.
type replica struct {
	*soak
	name              string
	users             [2]*testenv.User
	proxies           [2]*testenv.Proxy
	revoke            [2]func()
	config            *api.Config
	kubeconfig, cache string
	log               *os.File

	cmd     *exec.Cmd
	address string
	frozen  bool
}

func (s *soak) newReplica(index int) *replica {
	r := &replica{soak: s, name: fmt.Sprint("replica-", index), config: api.NewConfig(), cache: s.t.TempDir(), kubeconfig: filepath.Join(s.t.TempDir(), "kubeconfig")}
	r.config.CurrentContext = soakContexts[0]
	for i, name := range soakContexts {
		r.users[i] = s.clusters[i].RestrictedUser(s.t, "default")
		r.grant(i)
		r.proxies[i] = s.clusters[i].Proxy(s.t, r.users[i])
		r.proxies[i].Intercept(s.spoil)
		proxy := r.proxies[i].Config
		r.config.Clusters[name] = &api.Cluster{Server: proxy.Host, CertificateAuthorityData: proxy.CAData}
		r.config.Contexts[name] = &api.Context{Cluster: name, AuthInfo: name}
		r.setToken(i, proxy.BearerToken)
	}
	r.log = s.artifact(r.name + ".log")
	s.t.Cleanup(func() {
		if r.cmd != nil {
			r.end(syscall.SIGKILL)
		}
	})
	r.start()
	return r
}

func (r *replica) grant(cluster int) {
	r.revoke[cluster] = r.clusters[cluster].Grant(r.t, r.users[cluster], "", testenv.Rule("*", "*", "*"))
}

func (r *replica) setToken(cluster int, token string) {
	r.config.AuthInfos[soakContexts[cluster]] = &api.AuthInfo{Token: token}
	must(r.t, clientcmd.WriteToFile(*r.config, r.kubeconfig))
}

var listening = regexp.MustCompile(`msg=listening address=(\S+)`)

func (r *replica) start() {
	r.cmd = command(r.kubeconfig, r.cache, "run", r.definitions, r.overflow, "--interval", "5s", "--listen", "127.0.0.1:0")
	// Through a pipe, the log outlasts a full disk.
	reader, writer, err := os.Pipe()
	must(r.t, err)
	r.cmd.Stderr = writer
	must(r.t, r.cmd.Start())
	writer.Close()
	lines := bufio.NewReader(io.TeeReader(reader, r.log))
	for r.address = ""; r.address == ""; {
		line, err := lines.ReadString('\n')
		must(r.t, err)
		if found := listening.FindStringSubmatch(line); found != nil {
			r.address = found[1]
		}
	}
	go func() {
		defer reader.Close()
		_, _ = io.Copy(io.Discard, lines)
	}()
}

func (r *replica) signal(signal syscall.Signal) {
	must(r.t, r.cmd.Process.Signal(signal))
	r.frozen = signal == syscall.SIGSTOP
}

// end fails the test if the process had ended by itself, or does not stop cleanly on SIGTERM.
func (r *replica) end(signal syscall.Signal) {
	r.signal(signal)
	patience := time.AfterFunc(30*time.Second, func() { _ = r.cmd.Process.Kill() })
	defer patience.Stop()
	err := r.cmd.Wait()
	status := r.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if killed := status.Signaled() && status.Signal() == signal; killed != (signal == syscall.SIGKILL) || !killed && err != nil {
		r.t.Errorf("on %q, %s ended with %s; run with -artifacts to keep its log", signal, r.name, r.cmd.ProcessState)
	}
	r.cmd = nil
}

// limitFiles has every write past a size fail, as on a full disk.
func (r *replica) limitFiles(size string) {
	timed(r.t, exec.Command("prlimit", "--pid", strconv.Itoa(r.cmd.Process.Pid), "--fsize="+size+":"))
}

type usage struct{ resident, heapGoal, goroutines float64 }

// reading is what a replica's /metrics say. It is zero if there was no answer.
type reading struct {
	usage
	synced, running, held int
	// overflowBroken says that overflowApp is Broken. The other fields leave that app out.
	overflowBroken bool
	// trouble is one of the series that tell of a fault.
	trouble string
}

func (r *replica) scrape() (seen reading) {
	response, err := (&http.Client{Timeout: 5 * time.Second}).Get("http://" + r.address + "/metrics")
	if err != nil {
		return reading{trouble: err.Error()}
	}
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		series, number, _ := strings.Cut(lines.Text(), " ")
		name, labels, _ := strings.Cut(series, "{")
		value, _ := strconv.ParseFloat(number, 64)
		switch {
		case name == "process_resident_memory_bytes":
			seen.resident = value
		case name == "go_memstats_next_gc_bytes":
			seen.heapGoal = value
		case name == "go_goroutines":
			seen.goroutines = value
		case strings.Contains(labels, `app="`+overflowApp+`"`):
			seen.overflowBroken = seen.overflowBroken || name == "reconsole_app_loop" && strings.Contains(labels, `loop="Broken"`)
		case name == "reconsole_app_held":
			seen.held += int(value)
		case name == "reconsole_app_sync" && strings.Contains(labels, `sync="Synced"`):
			seen.synced++
		case name == "reconsole_app_loop" && strings.Contains(labels, `loop="Running"`):
			seen.running++
		case name == "reconsole_app_sync", name == "reconsole_app_loop", name == "reconsole_phase_failing":
			seen.trouble = series
		}
	}
	return seen
}
