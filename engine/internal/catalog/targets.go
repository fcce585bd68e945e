package catalog

import (
	"path/filepath"
	"time"

	"github.com/reconsole/reconsole/engine/internal/await"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/internal/fault"
)

func originOfTarget(target string) string { return "target " + target }

func (c *Catalog) failTarget(target string, err error) {
	from := reconcile.Origin{Name: originOfTarget(target), Target: true}
	c.loop.Origins.SetFailing(from, true)
	c.loop.Origins.Report(from.Name, err)
}

// awaitTarget reports a target that cannot be loaded at the start. That holds up all prunes, so it is tried again at each interval.
func (c *Catalog) awaitTarget(connected *reconcile.Cluster, target string, err error) {
	if c.failTarget(target, err); !c.loop.Continuous() {
		return
	}
	ctx := c.loop.Context()
	c.loop.Go(func() {
		for await.Sleep(ctx, c.loop.Options.Interval); ctx.Err() == nil; await.Sleep(ctx, c.loop.Options.Interval) {
			switch loaded, err := c.loadTarget(ctx, target, "", connected.Namespace()); {
			case err != nil:
				c.failTarget(target, err)
			case loaded.Known == "":
				done := c.loop.Origins.Defining()
				c.followTarget(connected, target, loaded)
				done()
				return
			}
		}
	})
}

// followTarget defines a target's apps. It defines them again whenever the target's files or its generators' repositories change.
func (c *Catalog) followTarget(connected *reconcile.Cluster, target string, loaded *definition.Target) {
	from := reconcile.Origin{Name: originOfTarget(target), Target: true, MayReadLocal: true, Folder: filepath.Dir(loaded.Definitions)}
	changed, signal := newSignal()
	from.Upstream.ReadAt = time.Now()
	stop := c.defineAll(c.loop.Context(), from, loaded.Apps, loaded.Sets, signal)
	if !c.loop.Continuous() || loaded.Definitions == "" {
		stop()
		return
	}
	stopFiles := c.loop.Sources.Watch(filesOf(target), signal)
	c.loop.Go(func() {
		defer func() { stop(); stopFiles() }()
		for {
			select {
			case <-c.loop.Context().Done():
				return
			case <-changed:
			}
			done := c.loop.Origins.Defining()
			again, err := c.loadTarget(c.loop.Context(), target, loaded.Definitions, connected.Namespace())
			if err == nil && again.Definitions == "" {
				err = fault.New(fault.Read, fault.Other, "Restore them, or start reconsole again.", "%s no longer holds only Applications", target)
			}
			if err != nil {
				c.failTarget(target, err)
			} else {
				stop()
				from.Upstream.ReadAt = time.Now()
				stop = c.defineAll(c.loop.Context(), from, again.Apps, again.Sets, signal)
			}
			done()
		}
	})
}
