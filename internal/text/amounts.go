package text

import (
	"fmt"
	"strconv"
	"strings"
)

// Millicores writes an amount of CPU as a manifest would: 250m, 1.5 or 64.
func Millicores(n int64) string {
	if n < 1000 {
		return fmt.Sprintf("%dm", n)
	}
	return tenths(float64(n) / 1000)
}

// Bytes writes an amount of memory in Mi or Gi: 512Mi or 1.5Gi.
func Bytes(n int64) string {
	const mebi, gibi = 1 << 20, 1 << 30
	if n < gibi {
		return fmt.Sprintf("%dMi", (n+mebi-1)/mebi)
	}
	return tenths(float64(n)/gibi) + "Gi"
}

func tenths(n float64) string { return strings.TrimSuffix(strconv.FormatFloat(n, 'f', 1, 64), ".0") }
