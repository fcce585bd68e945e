package engine

import "github.com/reconsole/reconsole/engine/internal/api"

// Delivery is what an app's changes pass on their way to the cluster: its hooks, and what it waits for.
type Delivery = api.Delivery

// HookRun is a hook, with what is known of its last run.
type HookRun = api.HookRun
