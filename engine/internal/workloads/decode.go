package workloads

import "github.com/reconsole/reconsole/cluster"

// Of reads the parts of a workload that an object has, which may be none.
func Of(object *cluster.Object) *Workload {
	w := &Workload{}
	// In other kinds these names may have other types, which decoding passes over.
	_ = object.Decode(w)
	w.Kind = object.Key.Kind
	return w
}
