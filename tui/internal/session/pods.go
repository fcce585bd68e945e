package session

import (
	"context"

	"github.com/reconsole/reconsole/engine"
)

// PodEngine is the part of Engine that describes objects, measures Pods and reaches into them.
type PodEngine interface {
	Describe(context.Context, engine.AppID, engine.ObjectID) (string, error)
	WatchUsage(context.Context, engine.AppID, engine.ObjectID, func(*engine.Usage, error))
	Pods(context.Context, engine.AppID, engine.ObjectID) ([]*engine.Node, error)
	Shell(context.Context, engine.AppID, engine.ObjectID, engine.ShellOptions) (*engine.Shell, error)
	Ports(context.Context, engine.AppID, engine.ObjectID) ([]engine.Port, error)
	Forward(ctx context.Context, app engine.AppID, object engine.ObjectID, ports string, see func(engine.Forwarding)) error
}

// Forwards are the port-forwards of a session, which end with it. Only the program's Update may use them.
type Forwards struct {
	// All start with the newest.
	All []*Forward
	// OnChange is set while a view lists them.
	OnChange func()
}

// Forward is a port-forward that is starting, runs, or has ended by itself.
type Forward struct {
	// Context has the Object, and Port is the object's port as the user gave it.
	Context string
	App     engine.AppID
	Object  engine.ObjectID
	Port    string
	// Forwarding is zero until it listens.
	engine.Forwarding
	// Ended says why it no longer listens.
	Ended error
	Stop  func()
}
