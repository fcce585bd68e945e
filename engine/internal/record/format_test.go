package record

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
)

func sample(t testing.TB) *corev1.ConfigMap { return sampleIn(t, "format-1.yaml") }

func sampleIn(t testing.TB, file string) *corev1.ConfigMap {
	t.Helper()
	stored := &corev1.ConfigMap{}
	content, err := os.ReadFile("testdata/" + file)
	if err = errors.Join(err, yaml.UnmarshalStrict(content, stored)); err != nil {
		t.Fatal(err)
	}
	return stored
}

func decode(stored *corev1.ConfigMap) (*Record, error) {
	encoded, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	return Decode(encoded)
}

func roundTrip(t *testing.T, r *Record) (*corev1.ConfigMap, *Record) {
	t.Helper()
	stored, err := r.Encode(Key("shop", "shop"), "")
	if err != nil {
		t.Fatal(err)
	}
	again, err := decode(stored)
	if err != nil {
		t.Fatal(err)
	}
	return stored, again
}

func TestTheSamplesAreReadWholeAndWrittenBackAlike(t *testing.T) {
	for _, file := range []string{"format-1.yaml", "format-1-running.yaml"} {
		t.Run(file, func(t *testing.T) { wantRoundTrip(t, sampleIn(t, file)) })
	}
}

func TestAnAbandonedSyncIsRecordedOnce(t *testing.T) {
	for _, partial := range []bool{false, true} {
		r := &Record{Running: &Running{Revision: "r1", By: "ana", Partial: partial}}
		r.CloseAbandoned()
		r.CloseAbandoned()
		inHistory := len(r.History) == 1 && r.History[0] == Entry{Revision: "r1", By: "ana", Result: "Failed", Detail: CutShort}
		inJournal := len(r.Journal) == 1 && r.Journal[0].By == "ana"
		if r.Running != nil || inHistory == partial || inJournal != partial {
			t.Errorf("with partial=%t the record is %+v", partial, r)
		}
	}
}

func wantRoundTrip(t *testing.T, want *corev1.ConfigMap) {
	r, err := decode(want)
	if err != nil {
		t.Fatal(err)
	}
	got, _ := roundTrip(t, r)
	if !reflect.DeepEqual(got.ObjectMeta, want.ObjectMeta) || len(got.Data) != len(want.Data) {
		t.Errorf("written as %+v", got)
	}
	for key := range want.Data {
		var written, read any
		if err := errors.Join(json.Unmarshal([]byte(got.Data[key]), &written), json.Unmarshal([]byte(want.Data[key]), &read)); err != nil || !reflect.DeepEqual(written, read) {
			t.Errorf("%s is written as %s (%v)", key, got.Data[key], err)
		}
	}
}

func TestWhatIsDamagedOrNewerIsRefused(t *testing.T) {
	for name, spoil := range map[string][2]string{
		"a newer format":           {formatKey, "2"},
		"no format":                {formatKey, ""},
		"a record cut short":       {recordKey, `{"pause":{`},
		"a null record":            {recordKey, "null"},
		"a field of another type":  {recordKey, `{"pause":true}`},
		"no inventory":             {inventoryKey, ""},
		"a null inventory":         {inventoryKey, "null"},
		"an inventory cut short":   {inventoryKey, `[{"kind":"A","name":"a"}`},
		"text after the inventory": {inventoryKey, `[]]`},
		"an object without a name": {inventoryKey, `[{"kind":"Namespace"}]`},
	} {
		t.Run(name, func(t *testing.T) {
			stored := sample(t)
			stored.Data[spoil[0]] = spoil[1]
			if _, err := decode(stored); err == nil || errors.Is(err, ErrNewerFormat) != (name == "a newer format") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestTenThousandObjectsFit(t *testing.T) {
	r, err := decode(sample(t))
	if err != nil {
		t.Fatal(err)
	}
	for i := range 10_000 {
		// Names of 63 random characters compress worse than any that people choose.
		noise := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, i)))
		digest := fmt.Sprintf("%.8x", sha256.Sum256([]byte(noise)))
		r.Inventory[cluster.Key{Group: "apps", Kind: "Deployment", Namespace: fmt.Sprint("team-", i%200), Name: noise[:63]}] = Item{Digest: digest}
	}
	stored, again := roundTrip(t, r)
	if size := len(stored.BinaryData[packedKey]) + len(stored.Data[recordKey]) + len(stored.Data[inventoryKey]); size > corev1.MaxSecretSize*3/4 {
		t.Errorf("it takes %d bytes, too near a ConfigMap's limit", size)
	}
	if !maps.Equal(again.Inventory, r.Inventory) {
		t.Error("the inventory came back changed")
	}
	packed := stored.BinaryData[packedKey]
	stored.BinaryData[packedKey] = packed[:len(packed)-4]
	if _, err := decode(stored); err == nil {
		t.Error("a packed inventory that is cut short was accepted")
	}
}

func pack(t *testing.T, inventory string) map[string][]byte {
	var packed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, err := writer.Write([]byte(inventory))
	if err = errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return map[string][]byte{packedKey: packed.Bytes()}
}

func TestASmallRecordCannotTakeMuchMemory(t *testing.T) {
	const unpacked = 3 << 20
	stored := sample(t)
	stored.BinaryData = pack(t, "["+strings.Repeat("{},", unpacked/3)+"{}]")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := decode(stored)
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; err == nil || taken > 10*unpacked {
		t.Errorf("it gave %v, and took %d MiB", err, taken>>20)
	}
}

// FuzzDecode has short seeds. The fuzzer shrinks each find before it goes on, which takes up to a minute for one of a sample's size.
func FuzzDecode(f *testing.F) {
	const at = `"2027-01-05T03:00:00+01:00"`
	for _, body := range []string{
		`null`, `{"hooks":{}}`, `{"answers":{"a":"b"}}`, `{"pause":{"until":` + at + `}}`, `{"running":{"partial":true}}`,
		`{"lastCancel":{"time":` + at + `}}`, `{"history":[{"by":"a"}]}`, `{"definition":{"name":"a"}}`, `{"ignoreDifferences":[{}]}`,
	} {
		f.Add(body, `[]`, false)
	}
	f.Add(`{}`, `[{"kind":"A","name":"a","retired":true}]`, false)
	f.Add(`{}`, `[{"kind":"A","name":"a","doubted":true}]`, true)
	f.Fuzz(func(t *testing.T, body, inventory string, packed bool) {
		stored := &corev1.ConfigMap{Data: map[string]string{formatKey: format, recordKey: body, inventoryKey: inventory}}
		if packed {
			stored.BinaryData = pack(t, inventory)
		}
		r, err := decode(stored)
		if err != nil {
			return
		}
		if !json.Valid([]byte(inventory)) {
			t.Fatal("an inventory that is no JSON was accepted")
		}
		first, again := roundTrip(t, r.Clone())
		if second, _ := roundTrip(t, again); !maps.Equal(again.Inventory, r.Inventory) || (again.Hooks == nil) != (r.Hooks == nil) || !maps.Equal(first.Data, second.Data) {
			t.Errorf("%+v came back as %+v", r, again)
		}
	})
}
