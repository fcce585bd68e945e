package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authenticationv1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Login prepares an interactive run of the kubeconfig's credential plugin; the command is nil where there is none.
// The caller gives it a terminal for standard input and error, runs it, and then calls finish.
func (c *Client) Login() (command *exec.Cmd, finish func() error, err error) {
	g := c.plugin
	if g == nil || g.config.ExecProvider == nil {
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
