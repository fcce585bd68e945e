package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authenticationv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// pluginBackoff is how long a credential plugin is not run again after it has failed. Otherwise every request would
// run it, and each run may open a browser.
const pluginBackoff = 10 * time.Second

// pluginGate stands in front of client-go's use of an exec plugin.
type pluginGate struct {
	next   http.RoundTripper
	config *rest.Config

	mu sync.Mutex
	// token comes from Login. It is kept because a plugin without a cache would ask the person again.
	token    string
	failure  error
	failedAt time.Time
}

// RoundTrip ends with the request's context even while the plugin hangs, which client-go's does not.
func (g *pluginGate) RoundTrip(request *http.Request) (*http.Response, error) {
	type answer struct {
		response *http.Response
		err      error
	}
	answered := make(chan answer)
	go func() {
		response, err := g.forward(request)
		select {
		case answered <- answer{response, err}:
		case <-request.Context().Done():
			if err == nil {
				response.Body.Close()
			}
		}
	}()
	select {
	case got := <-answered:
		return got.response, got.err
	case <-request.Context().Done():
		return nil, request.Context().Err()
	}
}

func (g *pluginGate) forward(request *http.Request) (*http.Response, error) {
	g.mu.Lock()
	token, failure := g.token, g.failure
	resting := token == "" && time.Since(g.failedAt) < pluginBackoff
	g.mu.Unlock()
	if resting {
		return nil, failure
	}
	if token != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := g.next.RoundTrip(request)

	g.mu.Lock()
	defer g.mu.Unlock()
	if err != nil && strings.Contains(err.Error(), "getting credentials") {
		g.failure, g.failedAt = err, time.Now()
	} else if err == nil && response.StatusCode == http.StatusUnauthorized && g.token == token {
		g.token = ""
	}
	return response, err
}

// Login prepares an interactive run of the kubeconfig's credential plugin; the command is nil where there is none.
// The caller gives it a terminal for standard input and error, runs it, and then calls finish.
func (c *Client) Login() (command *exec.Cmd, finish func() error, err error) {
	g := c.plugin
	if g == nil {
		return nil, nil, nil
	}
	plugin := g.config.ExecProvider
	info, err := execInfo(g.config)
	if err != nil {
		return nil, nil, err
	}
	var output bytes.Buffer
	command = exec.Command(plugin.Command, plugin.Args...)
	command.Stdout, command.Env = &output, append(os.Environ(), "KUBERNETES_EXEC_INFO="+string(info))
	for _, variable := range plugin.Env {
		command.Env = append(command.Env, variable.Name+"="+variable.Value)
	}
	return command, func() error {
		var credential authenticationv1.ExecCredential
		if json.Unmarshal(output.Bytes(), &credential) != nil || credential.Status == nil {
			return fmt.Errorf("%s printed no credential", plugin.Command)
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		g.token, g.failedAt = credential.Status.Token, time.Time{}
		return nil
	}, nil
}

func execInfo(config *rest.Config) ([]byte, error) {
	plugin := config.ExecProvider
	info := authenticationv1.ExecCredential{TypeMeta: metav1.TypeMeta{APIVersion: plugin.APIVersion, Kind: "ExecCredential"}}
	info.Spec.Interactive = plugin.InteractiveMode != clientcmdapi.NeverExecInteractiveMode
	if plugin.ProvideClusterInfo {
		cluster, err := rest.ConfigToExecCluster(config)
		if err != nil {
			return nil, err
		}
		info.Spec.Cluster = new(authenticationv1.Cluster)
		if err := authenticationv1.Convert_clientauthentication_Cluster_To_v1_Cluster(cluster, info.Spec.Cluster, nil); err != nil {
			return nil, err
		}
	}
	return json.Marshal(info)
}
