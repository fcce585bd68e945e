package themes

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
)

// palette maps the names in ColorNames to colours. A missing one is the terminal's own.
type palette map[string]string

func (p palette) with(changes palette) palette {
	merged := palette{}
	maps.Copy(merged, p)
	maps.Copy(merged, changes)
	return merged
}

var (
	dark = palette{
		"muted": "#949cb0", "border": "#4b5368", "accent": "#7aa2f7", "selection": "#2a3045",
		"good": "#8fd19e", "warning": "#e8bd6d", "bad": "#ff8a98", "info": "#74cfe0", "special": "#c6a8f7",
		"added": "#8fd19e", "removed": "#ff8a98", "addedWord": "#1d4030", "removedWord": "#4f222c",
	}
	light = palette{
		"muted": "#59636e", "border": "#aab2bd", "accent": "#0a58ca", "selection": "#e6edf8",
		"good": "#146c2e", "warning": "#855700", "bad": "#bb1d2c", "info": "#08697d", "special": "#7040c8",
		"added": "#146c2e", "removed": "#bb1d2c", "addedWord": "#c9f2d3", "removedWord": "#ffdfdf",
	}
	// terminal takes the user's own sixteen colours, which suit any background.
	terminal = palette{
		"accent": "4", "good": "2", "warning": "3", "bad": "1", "info": "6", "special": "5", "added": "2", "removed": "1",
	}
	contrastDark = palette{
		"text": "#ffffff", "muted": "#e0e0e0", "border": "#c0c0c0", "accent": "#87d7ff",
		"good": "#5fff87", "warning": "#ffff5f", "bad": "#ffa0a0", "info": "#5fffff", "special": "#ffafff",
		"added": "#5fff87", "removed": "#ffa0a0",
	}
	contrastLight = palette{
		"text": "#000000", "muted": "#262626", "border": "#444444", "accent": "#0000af",
		"good": "#004d00", "warning": "#5f3a00", "bad": "#950000", "info": "#004d5f", "special": "#5f0087",
		"added": "#004d00", "removed": "#950000",
	}
	// The colour-blind palettes oppose blue and orange instead of green and red.
	colorBlindDark = dark.with(palette{
		"good": "#6cbcf0", "bad": "#ff9a4d", "warning": "#f0e442", "accent": "#b9c4ff", "info": "#a5e3e0",
		"added": "#6cbcf0", "removed": "#ff9a4d", "addedWord": "#173a56", "removedWord": "#4d2a0c",
	})
	colorBlindLight = light.with(palette{
		"good": "#005f9e", "bad": "#a33f00", "warning": "#6b5f00", "accent": "#3d3db8",
		"added": "#005f9e", "removed": "#a33f00", "addedWord": "#d3e9ff", "removedWord": "#ffe5cc",
	})
)

// variants give each theme's palette by Background.
var variants = map[string][3]palette{
	"auto":          {terminal, dark, light},
	"dark":          {dark, dark, dark},
	"light":         {light, light, light},
	"terminal":      {terminal, terminal, terminal},
	"high-contrast": {{}, contrastDark, contrastLight},
	"color-blind":   {terminal.with(palette{"good": "4", "added": "4", "accent": "6"}), colorBlindDark, colorBlindLight},
}

// Names lists the built-in themes.
func Names() []string { return slices.Sorted(maps.Keys(variants)) }

// ColorNames lists the colours that make up a theme.
func ColorNames() []string { return slices.Sorted(maps.Keys(dark.with(contrastDark))) }

var (
	basicColors = []string{"black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"}
	hexColor    = regexp.MustCompile(`^#[0-9a-fA-F]{6}$`)
)

// ValidColor accepts "#rrggbb", a number up to 255, or a basic colour's name such as "red".
func ValidColor(color string) bool {
	_, err := strconv.ParseUint(color, 10, 8)
	return err == nil || hexColor.MatchString(color) || slices.Contains(basicColors, color)
}

func colorCode(color string) string {
	if i := slices.Index(basicColors, color); i >= 0 {
		return strconv.Itoa(i)
	}
	return color
}
