package diff

import (
	"crypto/sha256"
	"encoding/base64"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/internal/manifest"
)

// The annotation reconsole.dev/applied remembers the source of the last apply. It is how a changed source is told from
// an edit by hand.
// Its value is "1:" and then base64 of one digest for the whole source and one for each leaf. With more than
// maxDigests leaves, those whose paths hash alike share a digest.
//
// If the source has lists that others may reorder, ordersMark follows, then one digest for all their orders and one for
// each. The digest of the whole source does not cover these, so an annotation without them is not out of date.
const (
	appliedFormat = "1:"
	digestSize    = 6
	maxDigests    = 1024
	maxOrders     = 256
)

var ordersMark = sum("orders")

type digest [digestSize]byte

// leafState is what the last apply says of a leaf's present source value.
type leafState int

const (
	// sourceChanged: the source had another value, or none.
	sourceChanged leafState = iota
	// appliedExactly: this value was applied.
	appliedExactly
	// keptLive: the source had this value, but the apply kept the live one.
	keptLive
	// unsure: this leaf or another that shares its digest has changed.
	unsure
)

func sum(parts ...string) digest {
	whole := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return digest(whole[:digestSize])
}

// preserved is the digest that is stored for a leaf whose live value was kept.
func (d digest) preserved() digest { return sum("held", string(d[:])) }

// sourceDigests has the digests of the present source.
type sourceDigests struct {
	whole  digest
	groups []digestGroup
	// orders are those of the lists that others may reorder.
	orders    []listOrder
	allOrders digest
}

type listOrder struct {
	list   *fields.Node
	digest digest
}

type digestGroup struct {
	digest digest
	leaves []fields.ID
}

// orderID stands for the order of a list's items.
func orderID(list fields.ID) fields.ID { return list + "order" }

func (c *Comparison) digests() sourceDigests {
	values := map[fields.ID]any{}
	for _, leaf := range c.desired.Leaves {
		values[leaf.ID] = leaf.Value
	}
	var all sourceDigests
	for _, list := range c.desired.Branches {
		switch names := list.ItemNames(); {
		case orderMatters(list):
			values[orderID(list.ID)] = names
		case len(names) > 1 && len(all.orders) < maxOrders && (!c.Unstable || c.mayRunInOrder(list)):
			order := listOrder{list, c.orderDigest(list, names)}
			all.orders, all.allOrders = append(all.orders, order), sum(string(all.allOrders[:]), string(order.digest[:]))
		}
	}
	places := map[string]int{}
	for _, id := range slices.Sorted(maps.Keys(values)) {
		place := string(id)
		if len(values) > maxDigests {
			hash := fnv.New32a()
			hash.Write([]byte(id))
			place = strconv.Itoa(int(hash.Sum32() % maxDigests))
		}
		if _, ok := places[place]; !ok {
			places[place] = len(all.groups)
			all.groups = append(all.groups, digestGroup{})
		}
		group := &all.groups[places[place]]
		// Parsed JSON always encodes. The name salts a Secret's digests.
		encoded, _ := manifest.MarshalJSON(values[id])
		group.digest = sum(string(group.digest[:]), c.Key.String(), string(id), string(encoded))
		group.leaves = append(group.leaves, id)
		all.whole = sum(string(all.whole[:]), string(group.digest[:]))
	}
	return all
}

func (c *Comparison) orderDigest(list *fields.Node, names []string) digest {
	return sum(append([]string{c.Key.String(), string(orderID(list.ID))}, names...)...)
}

// applied is the parsed annotation of a live object. match compares it with the present source.
type applied struct {
	whole   digest
	members map[digest]bool

	stale  bool
	states map[fields.ID]leafState
}

// parseApplied treats a damaged annotation, or one of another format, as absent. Every difference is then a change.
func parseApplied(annotation string) applied {
	encoded, ok := strings.CutPrefix(annotation, appliedFormat)
	raw, err := base64.StdEncoding.DecodeString(encoded)
	if !ok || err != nil || len(raw) == 0 || len(raw)%digestSize != 0 {
		return applied{}
	}
	last := applied{whole: digest(raw), members: map[digest]bool{}}
	for member := range slices.Chunk(raw[digestSize:], digestSize) {
		last.members[digest(member)] = true
	}
	return last
}

func (a *applied) match(source sourceDigests) {
	a.stale = a.members == nil || a.whole != source.whole || (a.members[ordersMark] && source.orders != nil && !a.members[source.allOrders])
	a.states = map[fields.ID]leafState{}
	for _, group := range source.groups {
		state := sourceChanged
		switch {
		case a.members[group.digest]:
			state = appliedExactly
		case a.members[group.digest.preserved()]:
			state = keptLive
		case a.members != nil && len(group.leaves) > 1:
			state = unsure
		}
		for _, id := range group.leaves {
			a.states[id] = state
		}
	}
}

func (c *Comparison) readApplied() {
	c.last.match(c.source)
	restored := c.Replaced || (c.last.members != nil && c.Live.Record == c.Record && !c.owned.Has(annotationPath(cluster.AnnotationApplied)))
	for _, order := range c.source.orders {
		state := keptLive
		if c.orderInDoubt(order) {
			c.preserved[orderID(order.list.ID)] = true
		} else if !restored && c.reorderedInSource(order) {
			state = sourceChanged
		}
		c.last.states[orderID(order.list.ID)] = state
	}
	for _, leaf := range c.desired.Leaves {
		if c.Revised && c.emptiedToNull(leaf) {
			c.last.states[leaf.ID] = sourceChanged
		}
	}
	if !restored {
		return
	}
	// Someone has restored an older annotation, as `kubectl rollout undo` does, or removed it, as `kubectl replace`
	// does. It no longer tells whether the source has changed. So each field that we no longer own counts as their
	// edit.
	c.last.stale = true
	for _, leaf := range c.desired.Leaves {
		if c.last.state(leaf.ID) != appliedExactly && !c.owned.Has(leaf.Path) {
			c.last.states[leaf.ID] = keptLive
		}
	}
	for _, list := range c.desired.Branches {
		if c.Replaced && orderMatters(list) {
			c.last.states[orderID(list.ID)] = keptLive
		}
	}
}

func (a *applied) state(id fields.ID) leafState { return a.states[id] }

// annotation encodes the digests. A leaf in preserved is marked as not applied. A leaf in pending is left out, so that
// it still shows as a change next time.
func (s sourceDigests) annotation(preserved, pending map[fields.ID]bool) string {
	raw := slices.Clone(s.whole[:])
	for _, group := range s.groups {
		member := group.digest
		if slices.ContainsFunc(group.leaves, func(id fields.ID) bool { return pending[id] }) {
			continue
		}
		if slices.ContainsFunc(group.leaves, func(id fields.ID) bool { return preserved[id] }) {
			member = member.preserved()
		}
		raw = append(raw, member[:]...)
	}
	if s.orders != nil {
		raw = slices.Concat(raw, ordersMark[:], s.allOrders[:])
	}
	for _, order := range s.orders {
		id, member := orderID(order.list.ID), order.digest
		if preserved[id] {
			member = member.preserved()
		}
		if !pending[id] {
			raw = append(raw, member[:]...)
		}
	}
	return appliedFormat + base64.StdEncoding.EncodeToString(raw)
}
