package text

import "testing"

func TestAmountsReadAsInAManifest(t *testing.T) {
	for want, got := range map[string]string{
		"0m": Millicores(0), "999m": Millicores(999), "1": Millicores(1000), "1.5": Millicores(1500), "64": Millicores(64000),
		"0Mi": Bytes(0), "1Mi": Bytes(4096), "512Mi": Bytes(512 << 20), "1Gi": Bytes(1 << 30), "1.5Gi": Bytes(3 << 29),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
