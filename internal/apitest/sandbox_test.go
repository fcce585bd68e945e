package apitest

import (
	"context"
	"io"

	"k8s.io/client-go/rest"

	"github.com/reconsole/reconsole/cluster/sandbox"
)

// Functions and variables.
func _() {
	function[func(context.Context, sandbox.Options) (bool, error)](sandbox.Down)
	function[func(context.Context, sandbox.Options) error](sandbox.Serve)
	function[func(context.Context, sandbox.Options) (*sandbox.Sandbox, error)](sandbox.Start)
	function[func(context.Context, sandbox.Options, ...string) (string, error)](sandbox.Up)
}

func _(v sandbox.Options) {
	comparableType(v)
	is[string](&v.Dir)
	is[io.Writer](&v.Progress)
	is[bool](&v.Audit)
	is[bool](&v.Inert)
}

func _(v *sandbox.Sandbox) {
	is[string](&v.Kubeconfig)
	is[string](&v.AuditLog)
	function[func(*sandbox.Sandbox) *rest.Config]((*sandbox.Sandbox).Config)
	function[func(*sandbox.Sandbox, context.Context) error]((*sandbox.Sandbox).RestartAPIServer)
	function[func(*sandbox.Sandbox) error]((*sandbox.Sandbox).Stop)
	function[func(*sandbox.Sandbox, string, ...string) (*rest.Config, error)]((*sandbox.Sandbox).User)
}
