package record

import (
	"reflect"
	"testing"
)

func TestARecordWithoutHooksDiffersFromOneThatDoesNotSay(t *testing.T) {
	r, err := decode(sample(t))
	if err != nil || r.Hooks != nil {
		t.Fatalf("the sample gave %+v, %v", r, err)
	}
	for _, r.Hooks = range []map[string]string{nil, {}, {"Job/shop/migrate": "0123456789abcdef"}} {
		if _, again := roundTrip(t, r); !reflect.DeepEqual(again, r) {
			t.Errorf("%#v came back as %#v", r.Hooks, again.Hooks)
		}
	}
}
