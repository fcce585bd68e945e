package themes

import (
	"math"
	"strconv"
	"testing"
)

// luminance and contrast are those of WCAG 2.
func luminance(color string) (sum float64) {
	for i, weight := range []float64{0.2126, 0.7152, 0.0722} {
		channel, _ := strconv.ParseUint(color[1+2*i:3+2*i], 16, 8)
		if c := float64(channel) / 255; c <= 0.04045 {
			sum += weight * c / 12.92
		} else {
			sum += weight * math.Pow((c+0.055)/1.055, 2.4)
		}
	}
	return sum
}

func contrast(a, b string) float64 {
	x, y := luminance(a)+0.05, luminance(b)+0.05
	return max(x, y) / min(x, y)
}

func TestEveryColorIsReadableOnItsGround(t *testing.T) {
	for name, least := range map[string]float64{"auto": 4.5, "color-blind": 4.5, "high-contrast": 7} {
		for background, ground := range map[Background]string{Dark: "#1a1b26", Light: "#ffffff"} {
			colors := variants[name][background]
			for role, look := range looks {
				for _, under := range []string{ground, colors["selection"], colors[look.background]} {
					if color := colors[look.color]; color != "" && under != "" && Role(role) != Border && contrast(color, under) < least {
						t.Errorf("%s: %s on %s has a contrast of %.1f", name, look.color, under, contrast(color, under))
					}
				}
			}
		}
	}
}
