package remembered

import (
	"bytes"
	"os"
	"slices"
	"testing"
)

func TestSpokesAreStoredAsInTheSample(t *testing.T) {
	sample, err := os.ReadFile("testdata/spokes-1.json")
	store, want := Store{Dir: t.TempDir()}, []Spoke{{Context: "eu", Server: "https://eu.example"}}
	if err != nil || !slices.Equal(decodeSpokes(sample), want) {
		t.Fatalf("the sample gives %v, %v", decodeSpokes(sample), err)
	}
	if err := store.RememberSpokes(server, want); err != nil {
		t.Fatal(err)
	}
	path, _ := store.spokesPath(server)
	if stored, _ := os.ReadFile(path); !bytes.Equal(stored, sample) || store.Spokes("https://another.example") != nil {
		t.Errorf("stored %s", stored)
	}
	if newer := decodeSpokes(bytes.Replace(sample, []byte(": 1"), []byte(": 2"), 1)); newer != nil {
		t.Errorf("another format gives %v", newer)
	}
}
