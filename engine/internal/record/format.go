package record

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/cluster"
)

// Prefix starts the name of every record's ConfigMap.
const Prefix = "reconsole."

const (
	format = "1"

	formatKey       = "format"
	recordKey       = "record.json"
	inventoryKey    = "inventory.json"
	packedKey       = "inventory.json.gz"
	packAbove       = 64 << 10
	maxUnpackedSize = 64 << 20
)

// ErrNewerFormat says that a later release wrote the record.
var ErrNewerFormat = errors.New("it has a newer format than this release of reconsole reads")

// Key is where an app's record lives.
func Key(namespace, app string) cluster.Key {
	return cluster.Key{Kind: "ConfigMap", Namespace: namespace, Name: Prefix + app}
}

type storedItem struct {
	cluster.Key
	Digest  string `json:"digest,omitempty"`
	Retired bool   `json:"retired,omitempty"`
	Doubted bool   `json:"doubted,omitempty"`
}

// Encode builds the ConfigMap. With a resourceVersion, writing it is a compare-and-swap.
func (r *Record) Encode(key cluster.Key, resourceVersion string) (*corev1.ConfigMap, error) {
	body, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	items := make([]storedItem, 0, len(r.Inventory))
	for _, key := range slices.SortedFunc(maps.Keys(r.Inventory), cluster.Key.Compare) {
		item := r.Inventory[key]
		items = append(items, storedItem{key, item.Digest, item.Retired, item.Doubted})
	}
	inventory, err := json.Marshal(items)
	if err != nil {
		return nil, err
	}
	stored := &corev1.ConfigMap{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Name, ResourceVersion: resourceVersion,
			Labels: map[string]string{cluster.LabelRecord: "true"},
		},
		Data: map[string]string{formatKey: format, recordKey: string(body)},
	}
	if len(inventory) <= packAbove {
		stored.Data[inventoryKey] = string(inventory)
		return stored, nil
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err = writer.Write(inventory)
	err = errors.Join(err, writer.Close())
	stored.BinaryData = map[string][]byte{packedKey: packed.Bytes()}
	return stored, err
}

// Decode reads a ConfigMap's JSON. Whatever it refuses must be neither acted on nor overwritten.
func Decode(configMap []byte) (*Record, error) {
	var stored struct {
		Data       map[string]string
		BinaryData map[string][]byte
	}
	if err := json.Unmarshal(configMap, &stored); err != nil {
		return nil, err
	}
	switch version := stored.Data[formatKey]; {
	case version == format:
	case version != "" && strings.Trim(version, "0123456789") == "":
		return nil, ErrNewerFormat
	default:
		return nil, errors.New("it is damaged: it names no format")
	}
	var r *Record
	if err := json.Unmarshal([]byte(stored.Data[recordKey]), &r); err != nil {
		return nil, fmt.Errorf("it is damaged: %s: %w", recordKey, err)
	}
	var inventory io.Reader = strings.NewReader(stored.Data[inventoryKey])
	if packed := stored.BinaryData[packedKey]; packed != nil {
		reader, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			return nil, fmt.Errorf("it is damaged: %s: %w", packedKey, err)
		}
		inventory = io.LimitReader(reader, maxUnpackedSize)
	}
	if r == nil {
		return nil, fmt.Errorf("it is damaged: %s is null", recordKey)
	}
	var err error
	if r.Inventory, err = decodeInventory(inventory); err != nil {
		return nil, fmt.Errorf("it is damaged: its inventory: %w", err)
	}
	return r, nil
}

// decodeInventory checks each item before it reads the next. A few packed kilobytes can hold millions of empty ones.
func decodeInventory(list io.Reader) (map[cluster.Key]Item, error) {
	decoder, inventory := json.NewDecoder(list), map[cluster.Key]Item{}
	if start, err := decoder.Token(); start != json.Delim('[') {
		return nil, cmp.Or(err, errors.New("it is no list"))
	}
	for decoder.More() {
		var item storedItem
		if err := decoder.Decode(&item); err != nil {
			return nil, err
		}
		if item.Kind == "" || item.Name == "" {
			return nil, errors.New("it lists an object without a kind or a name")
		}
		inventory[item.Key] = Item{item.Digest, item.Retired, item.Doubted}
	}
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	// Reading to the end also has gzip check its sum.
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, cmp.Or(err, errors.New("something follows the list"))
	}
	return inventory, nil
}
