package node

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"time"
)

// serve answers the parts of the kubelet's API behind kubectl logs, exec and port-forward, and the metrics API.
func (n *Node) serve(ctx context.Context, listener net.Listener, complaints io.Writer) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", n.handleLogs)
	routes.HandleFunc("/portForward/{namespace}/{pod}", n.handleForward)
	routes.HandleFunc("/exec/{namespace}/{pod}/{container}", n.handleExec)
	n.routeMetrics(routes)
	routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the sandbox's node is simulated: it serves logs, exec and port-forward, but no container runs on it", http.StatusBadRequest)
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(complaints, "", log.LstdFlags)}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		server.ErrorLog.Print(err)
	}
}
